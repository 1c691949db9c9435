"""What every node shares: start-up, shutdown, QoS, parameters and diagnostics."""
