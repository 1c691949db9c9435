"""Holds the gRPC contract. `make proto` generates the Python files from the `.proto` files."""
