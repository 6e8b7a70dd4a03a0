"""Writing n-grams in the query format."""
