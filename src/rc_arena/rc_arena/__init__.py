"""The ledger, assignments and the blinding relay."""
