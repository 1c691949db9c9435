"""Reaches an arena: its address, the invitation to it, the connection and the checks of it."""
