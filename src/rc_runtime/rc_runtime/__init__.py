"""Provides what every node shares: start-up, shutdown, QoS, parameters and diagnostics."""
