"""Finding the spans of a text whose translation is known beforehand."""
