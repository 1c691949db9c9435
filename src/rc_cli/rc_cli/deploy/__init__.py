"""Reads the configs of a site and an arena, and starts their processes."""
