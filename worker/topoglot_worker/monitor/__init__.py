"""Flower, showing what the job database knows."""
