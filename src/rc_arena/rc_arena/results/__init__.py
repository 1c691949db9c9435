"""Reads what the ledger says about ended trials, and lets an organiser amend them."""

from rc_arena.ledger.store import snapshot
from rc_arena.results.tracks import read_results

__all__ = ['read_results', 'snapshot']
