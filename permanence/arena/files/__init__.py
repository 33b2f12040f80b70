"""The ball worlds' datasets."""
