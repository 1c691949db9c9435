"""Loads and unloads policies, one at a time."""

import gc
import logging
import time
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from rc_core.embodiment import load_embodiment, shipped_embodiments
from rc_core.errors import UserError
from rc_core.hands import nominal_poses
from rc_core.wire import WARM_UP_CALLS, WARM_UP_INSTRUCTION, reduction, warm_up_frame
from rc_policy_sdk.policy import Entry, Observation, Policy, Robot

_USUAL_FRAME = 480, 640
_log = logging.getLogger('rc_policy_sdk')


class PolicyLoader:
    """Keeps at most one policy loaded.

    A lone entry stays loaded. One of several is loaded afresh for each episode. Otherwise an
    operator could hear, from a quiet disk and fan, that it is the policy that ran last.
    """

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self.shared = len(entries) > 1
        self._policy: Policy | None = None
        self.occupied = False  # by a policy, or by what a failed load left behind

    def begin(self, entry: Entry) -> None:
        if reset := getattr(self.load(entry), 'reset', None):
            reset()

    def load(self, entry: Entry) -> Policy:
        """The policy of this episode's entry."""
        if self._policy is None:
            self.occupied = True
            self._policy = checked_policy(entry.load())
        return self._policy

    def close(self) -> None:
        try:
            if hasattr(self._policy, 'close'):
                self._policy.close()  # type: ignore[union-attr]
        finally:
            self._policy, self.occupied = None, False
            # A model is full of cycles, and holds its GPU memory until they are found.
            gc.collect()


def checked_policy(policy: Policy) -> Policy:
    if isinstance(policy, type):
        raise UserError(f'{policy.__name__} is a class: serve an instance of it')
    if not callable(policy):
        raise UserError(f'a policy must be callable, and a {type(policy).__name__} is not')
    return policy


def time_loading(entry: Entry) -> float:
    """Measures the seconds that it takes to load an entry, warm it up and close it."""
    _log.info('Loading %s once, to time it', entry.label)
    started = time.perf_counter()
    with closing(PolicyLoader([entry])) as loader:
        loader.load(entry)
        try:
            if entry.embodiment in shipped_embodiments():
                loader.begin(entry)
                for _ in range(WARM_UP_CALLS):
                    loader.load(entry)(_warm_up_observation(entry))
        except Exception as error:  # noqa: BLE001 - a site's own cameras may suit it better
            _log.warning('%s failed on a synthetic observation: %s', entry.label, repr(error))
    return time.perf_counter() - started


def _warm_up_observation(entry: Entry) -> Observation:
    embodiment = load_embodiment(entry.embodiment)
    height, width = np.array(_USUAL_FRAME) // reduction(*_USUAL_FRAME, entry.image_size or (0, 0))
    images = {name: warm_up_frame(height, width) for name in entry.cameras or embodiment.cameras}
    home, robot = embodiment.vector('home'), Robot.of(embodiment)
    poses = nominal_poses(embodiment, home)
    return Observation(WARM_UP_INSTRUCTION, home, images, 0, robot, warm_up=True, poses=poses)
