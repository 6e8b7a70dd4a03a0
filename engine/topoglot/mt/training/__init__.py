"""Training a system. `mt.train` and the `train` job run the same plan of the same steps."""
