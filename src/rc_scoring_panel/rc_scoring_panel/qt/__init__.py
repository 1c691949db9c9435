"""Draws the panel with Qt, and takes the operator's input."""
