"""Embodiments, trial records and the gRPC contract."""
