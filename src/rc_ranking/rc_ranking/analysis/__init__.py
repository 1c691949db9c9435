"""Analyses a ranking: its breakdowns, its stability, and how many pairs it needs."""
