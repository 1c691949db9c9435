"""Makes a twin of a policy that sends poses, where the policy itself sends joint positions."""

from dataclasses import replace

import numpy as np

from rc_core.embodiment import Embodiment
from rc_core.hands import nominal_poses
from rc_policy_sdk import Chunk, Observation
from rc_sim.policies.pick_and_place import PickAndPlace


class PoseTwin:
    """Sends where the hands are along the policy's path, and leaves the joints to the site."""

    def __init__(self, embodiment: Embodiment, policy: PickAndPlace) -> None:
        self._embodiment, self._policy = embodiment, policy

    def reset(self) -> None:
        self._policy.reset()

    def __call__(self, observation: Observation) -> Chunk:
        chunk, layout = self._policy(observation), observation.robot.pose_layout
        rows = np.asarray(chunk.actions, dtype=np.float64)
        poses = nominal_poses(self._embodiment, rows)
        return replace(chunk, actions=layout.join(poses, rows[:, layout.others]), poses=True)
