"""Compact models: bit-packed tables of n-grams with rounded values, searched where they lie."""
