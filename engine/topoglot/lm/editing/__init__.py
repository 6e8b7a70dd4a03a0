"""Changing whole models: completing, mixing and pruning them."""
