"""Fits the statistical models that turn results into a score for each policy."""
