"""Guesses at the translations of words that neither the tables nor the dictionary hold."""
