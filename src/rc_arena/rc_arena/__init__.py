"""Runs an arena: its ledger, its assignments and the relay that keeps trials blind."""
