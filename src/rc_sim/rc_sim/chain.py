"""Reads an arm's kinematics from its MJCF without MuJoCo, which a policy's process never loads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from rc_core.embodiment import Vector

_LEVER = 0.2  # m of error that count as much as a radian
_DAMPING = 1e-4
_CLOSE_ENOUGH = 1e-5  # m
_ITERATIONS = 30


@dataclass(frozen=True)
class ToolPose:
    """Holds where the tool is, and how it moves with each joint."""

    point: Vector
    axes: Vector  # columns: the site's x, y and z
    jacobian: Vector


class Chain:
    """Solves the hinges that move an MJCF site.

    No body on the way may be turned at the zero pose.
    """

    def __init__(self, model: Path, site: str, joints: Sequence[str]) -> None:
        """Joints that are not listed stay at zero."""
        wanted = f"site[@name='{site}']"
        place, hinges = np.zeros(3), []
        for body in ElementTree.parse(model).iter('body'):
            tool = body.find(f'.//{wanted}')
            if tool is not None:
                place = place + _numbers(body, 'pos')
                hinges += [(place, j) for j in body.findall('joint') if j.get('name') in joints]
                self._tool_place = place + _numbers(tool, 'pos')
                x, y = map(_unit, _numbers(tool, 'xyaxes').reshape(2, 3))
        self._tool_axes = np.column_stack([x, y, np.cross(x, y)])
        self._places = np.array([place for place, _ in hinges])
        self._axes = np.array([_unit(_numbers(joint, 'axis')) for _, joint in hinges])
        self._crosses = np.cross(np.eye(3), self._axes[:, None])
        self._range = np.array([_numbers(joint, 'range') for _, joint in hinges]).T

    def keep_within(self, joint: int, lower: float, upper: float) -> None:
        """Let `inverse` use only this part of a joint's range."""
        self._range[:, joint] = self._range[:, joint].clip(lower, upper)

    def forward(self, angles: Vector) -> ToolPose:
        turn, shift = np.eye(3), np.zeros(3)
        places, axes = [], []
        for place, axis, cross, angle in zip(
            self._places, self._axes, self._crosses, angles, strict=True
        ):
            places.append(turn @ place + shift)
            axes.append(turn @ axis)
            turn = turn + turn @ (math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross)
            shift = places[-1] - turn @ place
        point = turn @ self._tool_place + shift
        jacobian = np.hstack([np.cross(axes, point - places), _LEVER * np.array(axes)]).T
        return ToolPose(point, turn @ self._tool_axes, jacobian)

    def inverse(self, point: Vector, axes: Vector, start: Vector) -> Vector:
        """Damped least squares. A pose out of reach gives angles that come near it."""
        angles = start
        for _ in range(_ITERATIONS):
            tool = self.forward(angles)
            twist = np.cross(tool.axes.T, axes.T).sum(axis=0) / 2
            error = np.append(point - tool.point, _LEVER * twist)
            if error @ error < _CLOSE_ENOUGH**2:
                break
            step = _damped_step(tool.jacobian, error)
            lower, upper = self._range
            free = np.where(step > 0, angles < upper, angles > lower)
            angles = (angles + _damped_step(tool.jacobian * free, error)).clip(lower, upper)
        return angles


def _damped_step(jacobian: Vector, error: Vector) -> Vector:
    # Damping that grows with the error keeps a stretched arm from flailing.
    damping = (_DAMPING + error @ error) * np.eye(6)
    return np.asarray(jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + damping, error))


def _numbers(element: ElementTree.Element, attribute: str) -> Vector:
    return np.array(element.get(attribute, '0 0 0').split(), dtype=np.float64)


def _unit(vector: Vector) -> Vector:
    return vector / math.hypot(*vector)
