"""Difficulty-calibrated ranking: the paper's `dcr`, and `dcr-graded`."""
