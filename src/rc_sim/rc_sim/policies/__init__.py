"""Scripted policies. They know their camera and their arm, and nothing of the simulator's state."""
