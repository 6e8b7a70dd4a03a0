"""Adapting neural models with an atlas."""
