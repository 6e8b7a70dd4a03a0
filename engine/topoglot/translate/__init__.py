"""Text in, translated text out: reading documents, choosing a system and rendering the result."""
