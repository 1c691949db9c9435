"""The best scripted policy, for a lab file to name. It is copied beside that file."""

import numpy as np

from rc_core.embodiment import load_embodiment
from rc_sim.policies.characters import CHARACTERS
from rc_sim.policies.pick_and_place import PickAndPlace

careful = PickAndPlace(load_embodiment('so101'), CHARACTERS['careful'], np.random.default_rng())
