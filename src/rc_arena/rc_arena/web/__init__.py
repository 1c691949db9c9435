"""The public pages, their JSON API and their downloads, all from one snapshot of the ledger."""
