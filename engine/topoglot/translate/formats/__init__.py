"""Documents whose text is translated while every other byte stays as it is."""
