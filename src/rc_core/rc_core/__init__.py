"""Defines what every other package shares: embodiments, trial records and the gRPC contract."""
