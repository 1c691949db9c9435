"""Solves the SO-101's inverse kinematics in closed form. The figures are those of arm.xml."""

import cmath
import math

import numpy as np

from rc_core.embodiment import Vector

_PAN_AXIS = 0.03884
# Links at the zero pose, in the arm's plane: outward + up * j.
_SHOULDER = 0.0304 + 0.1166j
_UPPER_ARM = 0.028 + 0.11257j
_FOREARM = 0.1349 + 0.0052j
_WRIST_TO_GRASP = 0.0611 + 0.095
_FIXED_FINGER = -0.008  # from the roll axis, toward the jaw
_JAW_HINGE = 0.0202
_JAW = 0.078 - 0.012j  # from its hinge to its tip: along the hand + across it * j
_JAW_CLOSED, _JAW_OPEN = -0.17453, 1.74533
_ROLL_AT_ZERO = 0.04868


class So101Arm:
    """Gives the SO-101's joint positions for a grasp from above."""

    joints = ('shoulder_pan', 'shoulder_lift', 'elbow_flex', 'wrist_flex', 'wrist_roll', 'gripper')

    @property
    def pivot(self) -> Vector:
        return np.array([_PAN_AXIS, 0.0])

    def easy_heading(self, place: Vector) -> float:
        return math.atan2(place[1], place[0] - _PAN_AXIS) - math.pi / 2

    def opening(self, width: float) -> float:
        rise = (_FIXED_FINGER + width - _JAW_HINGE) / abs(_JAW)
        angle = math.asin(min(1.0, rise)) - cmath.phase(_JAW)
        return (angle - _JAW_CLOSED) / (_JAW_OPEN - _JAW_CLOSED)

    def measure_opening(self, positions: Vector) -> float:
        return float(positions[-1])

    def pose(self, point: Vector, heading: float, opening: float, gap: float) -> Vector:
        """A point out of reach gives the pose that stretches toward it."""
        roll_axis = complex(point[0] - _PAN_AXIS, point[1])
        roll_axis -= cmath.rect(_FIXED_FINGER + gap, heading)
        radius, bearing = cmath.polar(roll_axis)
        wrist = complex(radius, point[2] + _WRIST_TO_GRASP) - _SHOULDER
        upper, fore, span = abs(_UPPER_ARM), abs(_FOREARM), abs(wrist)
        cosine = (span**2 - upper**2 - fore**2) / (2 * upper * fore)
        bend = math.acos(min(1.0, max(-1.0, cosine)))
        upper_slope = cmath.phase(wrist) + cmath.phase(upper + cmath.rect(fore, bend))
        lift = cmath.phase(_UPPER_ARM) - upper_slope
        elbow = cmath.phase(_FOREARM) - (upper_slope - bend) - lift
        roll = heading - bearing + _ROLL_AT_ZERO
        return np.array([-bearing, lift, elbow, math.pi / 2 - lift - elbow, roll, opening])
