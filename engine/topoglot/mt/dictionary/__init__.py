"""The translation options that a dictionary offers."""
