"""Compares two policies head to head, with evidence that may be read at any time."""
