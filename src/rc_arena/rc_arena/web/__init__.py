"""Serves the public pages, their JSON API and their downloads from one snapshot of the ledger."""
