"""Reading the n-grams back out of a model in the query format."""
