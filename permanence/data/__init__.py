"""Datasets of any kind of world: making them, storing them as HDF5, and reading them back."""
