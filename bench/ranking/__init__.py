"""Accuracy, speed and sample efficiency of the rankings: `python -m bench.ranking [SECTION...]`."""
