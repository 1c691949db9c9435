"""The one error that bad input raises."""


class ResultsError(ValueError):
    """Results that cannot be used as they are. The message names the cause and its place."""
