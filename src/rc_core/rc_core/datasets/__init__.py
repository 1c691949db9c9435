"""Describes datasets of demonstrations, for the arena and for those who download them."""
