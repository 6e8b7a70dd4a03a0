"""Documents as vectors: choosing terms, weighting them, and storing the rows."""
