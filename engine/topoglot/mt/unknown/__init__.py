"""Translations of unknown words that the text of a domain suggests."""
