"""Finds out what LeRobot checkpoints were trained on: their dataset, and its units."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from rc_arena.datasets.first_frames import FirstFrames
from rc_cli.dataset_start import first_poses
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_policy_sdk.bridges.checkpoints import Checkpoint
from rc_policy_sdk.bridges.weight_files import read_json
from rc_policy_sdk.check.demonstrated import dataset_range
from rc_policy_sdk.profiles.profile import Profile, load_profile

# The units in which LeRobot itself has recorded an SO-101.
LEROBOT_PROFILES = {
    'so101_degrees': "degrees, LeRobot's default since 0.4.4",
    'so101_percent': "-100 to 100 of each joint's travel, its default in 0.3.3",
    'so101_legacy': 'degrees from the arm stretched out flat, in older versions',
}
_MOST_PERCENT = 100.01  # LeRobot clips its readings to 100


def find_dataset(checkpoint: Checkpoint) -> Path | None:
    """Return the folder of its training data, if that is on this computer and is unchanged."""
    cache = Path(os.getenv('HF_HOME', '~/.cache/huggingface'), 'lerobot')
    with suppress(UserError, LookupError, TypeError, RuntimeError):
        named = read_json(checkpoint.folder / 'train_config.json')['dataset']
        home = Path(os.getenv('HF_LEROBOT_HOME', cache))
        folder = Path(named['root'] or home / named['repo_id']).expanduser().resolve()
        ours, theirs = checkpoint.state_range(), dataset_range(folder)
        if ours is not None and ours.shape == theirs.shape and np.allclose(ours, theirs, atol=1e-3):
            return folder
    return None


def misfit(checkpoint: Checkpoint, profile: Profile) -> str:
    """Say why its training data cannot be in the profile's units, or return '' if it can."""
    robot, states = load_embodiment(profile.embodiment), checkpoint.state_range()
    plain = not (profile.state or profile.sends_poses)
    if states is None or not plain or states.shape[1] != len(robot.joints):
        return ''
    largest = np.abs(states[:, robot.mask('arm')]).max(initial=0)
    if profile.units == 'percent' and largest > _MOST_PERCENT:
        return f'a joint reaches {largest:.4g}, which is no percentage'
    try:
        for end in (0, 1):
            # Twice one end and once the other: the median is that end, and the largest is seen.
            first_poses(FirstFrames([0, 1, 2], states[[0, 1, end]], {}), robot, profile)
    except UserError:
        return 'its joints would leave their range, or hardly move'
    return ''


def possible_profiles(checkpoints: Sequence[Checkpoint]) -> list[str]:
    """Return those of LeRobot's own units that no checkpoint rules out."""

    def fits(checkpoint: Checkpoint, profile: Profile) -> bool:
        try:
            checkpoint.adapt(profile)
        except UserError:
            return False
        return not misfit(checkpoint, profile)

    return [
        name
        for name in LEROBOT_PROFILES
        if all(fits(checkpoint, load_profile(name)) for checkpoint in checkpoints)
    ]
