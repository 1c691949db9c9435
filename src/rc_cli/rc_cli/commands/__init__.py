"""Holds one module for each command, with a click command named `command`."""
