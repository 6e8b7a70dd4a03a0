"""Editing an atlas's domains, and sharing an atlas."""
