"""The translation options that a dictionary offers and that a glossary demands."""
