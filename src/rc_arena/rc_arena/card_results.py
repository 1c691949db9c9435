"""Gives scripts a ledger's trials on cards, under the name that the docs show."""

from rc_arena.results.tracks import rollouts_in

__all__ = ['rollouts_in']
