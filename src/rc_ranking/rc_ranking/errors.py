"""Defines the one error that bad input raises."""


class ResultsError(ValueError):
    """Reports results that cannot be used. The message names the cause and its place."""
