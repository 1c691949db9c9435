"""Keeps a robot from hitting itself, its work surface and keep-out boxes."""
