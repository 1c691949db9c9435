"""Turns a model's `move` into rows that the safety monitor has no need to clamp."""

import math
from functools import cache
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from rc_core.embodiment import Vector, load_embodiment, shipped_embodiments
from rc_core.errors import UserError
from rc_core.models import Model, Number, unknown
from rc_core.wire import MAX_CHUNK_STEPS
from rc_policy_sdk.policy import Robot

MAX_SECONDS = 10
LIMIT_SHARE = 0.6
# The arm lags its commands, and the next picture should show where it ended.
SETTLING_SECONDS = 0.15
_SETTLING_LAGS = 3  # for an arm that responds softly
# The model reads limits and positions to three decimals, and may give them back.
_ROUNDING = 1e-3


class Move(Model):
    """Holds the arguments of the tool `move`."""

    targets: dict[str, Number]
    seconds: Annotated[Number, Field(ge=0, le=MAX_SECONDS)] | None = None
    note: str | None = None


def at_rest(robot: Robot, positions: Vector) -> Vector:
    return np.where(_base(robot), 0.0, positions)


def plan(move: Move, robot: Robot, start: Vector) -> Vector:
    """Steps x joints, from rest to rest. Raises a UserError in words for the model."""
    if not move.targets and not move.seconds:
        raise UserError('name a joint in targets, or give seconds to wait')
    rows, _ = plan_within(move, robot, start, 0.0)
    return rows


def plan_within(move: Move, robot: Robot, start: Vector, at_least: float) -> tuple[Vector, Vector]:
    """Plan joints that take `at_least` seconds. Also gives the share of the way at each step."""
    base, seconds = _base(robot), move.seconds or 0.0
    change = _goal(move, robot, start) - start
    if change[base].any() and not seconds:
        raise UserError('a base velocity needs seconds, to say how long to drive')

    least = _least_seconds(np.abs(change), robot)
    joint_time = max(seconds, at_least, least[~base].max(initial=0))
    ramp_time = least[base].max(initial=0)
    duration = max(joint_time, seconds + ramp_time) + _settling_seconds(robot.embodiment)
    steps = min(math.ceil(duration * robot.control_rate), MAX_CHUNK_STEPS)
    times = np.arange(1, steps + 1)[:, None] / robot.control_rate
    # The ramp down makes up for the ramp up, so the base covers its velocity times `seconds`.
    driving = _ease(times, ramp_time) - _ease(times - seconds, ramp_time)
    shares = _ease(times, joint_time)
    return start + change * np.where(base, driving, shares), shares


@cache
def _settling_seconds(embodiment: str) -> float:
    response = load_embodiment(embodiment).response if embodiment in shipped_embodiments() else None
    return _SETTLING_LAGS * float(np.mean(response.lag)) if response else SETTLING_SECONDS


def _goal(move: Move, robot: Robot, start: Vector) -> Vector:
    goal = start.copy()
    for name, value in move.targets.items():
        if name not in robot.joint_names:
            raise UserError(unknown('joint', name, robot.joint_names))
        index = robot.joint_names.index(name)
        lower, upper = robot.lower[index], robot.upper[index]
        if not lower - _ROUNDING <= value <= upper + _ROUNDING:
            raise UserError(f'{name} runs from {lower:.3f} to {upper:.3f}, and not to {value:g}')
        goal[index] = np.clip(value, lower, upper)
    return goal


def _least_seconds(distance: Vector, robot: Robot) -> Vector:
    if robot.max_speed is None or robot.max_acceleration is None:
        raise ValueError("an agent needs the robot's limits of speed and acceleration")
    speed, acceleration = LIMIT_SHARE * robot.max_speed, LIMIT_SHARE * robot.max_acceleration
    return easing_seconds(distance, speed, acceleration)


def easing_seconds(distance: Vector, speed: Vector, acceleration: Vector) -> Vector:
    """Half a cosine over d in T peaks at a speed of pi d / 2T, and at pi^2 d / 2T^2."""
    reach = np.pi * distance / 2
    least: Vector = np.maximum(reach / speed, np.sqrt(np.pi * reach / acceleration))
    return least


def _ease(times: Vector, duration: float) -> Vector:
    share = np.clip(times / max(duration, 1e-9), 0, 1)
    eased: Vector = (1 - np.cos(np.pi * share)) / 2
    return eased


def _base(robot: Robot) -> NDArray[np.bool_]:
    return np.array([kind == 'base' for kind in robot.kinds])
