"""Holds the scripted policies, which know their camera and arm, but not the simulator's state."""
