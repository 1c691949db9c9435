"""Ranks with calibrated difficulty: the paper's `dcr`, and `dcr-graded`."""
