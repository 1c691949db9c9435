"""Defines the flags for a start pose and a timeout, for `check` and `colosseum try` alike."""

import click
import numpy as np

from rc_core import start_pose
from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.records import DEFAULT_TIMEOUT_STEPS, MAX_TIMEOUT

pose_option = click.option(
    '--pose',
    metavar='A,B,...',
    help="The start pose, in SI: a number for each joint, or a config's `home:`. Else home.",
)
timeout_option = click.option(
    '--timeout',
    type=float,
    metavar='SECONDS',
    help=f"The task's timeout, up to {MAX_TIMEOUT:g}. Else {DEFAULT_TIMEOUT_STEPS} steps.",
)


def timeout_steps(seconds: float | None, embodiment: Embodiment) -> int:
    if seconds is None:
        return DEFAULT_TIMEOUT_STEPS
    if not 1 <= seconds <= MAX_TIMEOUT:
        raise UserError(f'--timeout is from 1 to {MAX_TIMEOUT:g} seconds, not {seconds:g}')
    return round(seconds * embodiment.control_rate)


def read_pose(text: str, embodiment: Embodiment) -> Vector:
    pose = start_pose.read_pose(text) if ':' in text else _in_order(text, embodiment)
    try:
        return start_pose.pose_vector(embodiment, pose)
    except UserError as error:
        raise UserError(f'--pose is in SI: {error}') from None


def _in_order(text: str, embodiment: Embodiment) -> dict[str, float]:
    try:
        values = np.array(text.split(','), dtype=np.float64).tolist()
        return dict(zip(embodiment.joint_names, values, strict=True))
    except ValueError:
        raise UserError(f'--pose takes a number for each of {embodiment.joint_names}') from None
