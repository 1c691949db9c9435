"""Benchmarks. `make bench` runs them all; each is also a module that runs alone."""

import sys
from pathlib import Path

# Arenas, sites and networks are those of the whole-system tests.
TESTS = str(Path(__file__).parents[1] / 'test')
sys.path.insert(0, TESTS)
