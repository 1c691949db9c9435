"""Fits the ledger's boards in a separate process, whenever the ledger changes."""
