"""Seeds the random numbers that a policy draws, so that a simulated rollout can be repeated."""

import random
import sys

import numpy as np

MOST_SEED = 2**32 - 1
"""The largest that NumPy's global generator takes."""


def seed_generators(seed: int) -> None:
    """Seed the global generators of Python and NumPy, and torch's if the policy has loaded it."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get('torch'):
        torch.manual_seed(seed)
