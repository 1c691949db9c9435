"""Reads what the ledger says about closed trials, and lets an organiser amend them."""

from rc_arena.results.pairs import read_results, snapshot

__all__ = ['read_results', 'snapshot']
