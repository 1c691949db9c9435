"""Finds a mistake in units, names or shapes before it costs a trial."""
