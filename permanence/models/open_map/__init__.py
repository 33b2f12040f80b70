"""A reference model that knows no object: it builds a volume from the frames and actions, and draws from that."""
