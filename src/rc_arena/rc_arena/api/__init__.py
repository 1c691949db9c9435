"""Serves the arena's gRPC services, and checks who calls them."""
