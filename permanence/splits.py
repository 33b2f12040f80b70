"""The splits, which share no episode. A split's place in this list seeds its random streams."""

SPLITS = ("train", "val", "test")
