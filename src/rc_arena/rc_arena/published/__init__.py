"""Reads the part of the ledger that the pages and the reports may show."""
