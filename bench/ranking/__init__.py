"""Accuracy, speed and sample efficiency of the rankings: `python -m bench.ranking [SECTION...]`."""

import os

# Before NumPy loads, as `colosseum` does.
os.environ['OPENBLAS_NUM_THREADS'] = os.environ['OMP_NUM_THREADS'] = '1'
