"""Compares a start pose with the poses that a policy's demonstrations show."""

import numpy as np

from rc_core.embodiment import Embodiment, Vector

# Two calibrations of one arm differ by a few degrees, and a gripper rests wherever it was let go.
ANGLE_MARGIN = 0.1  # rad
GRIPPER_MARGIN = 0.25  # of its travel
_MOST_NAMED = 4


def outside_demonstrations(robot: Embodiment, start: Vector, demonstrated: Vector) -> str:
    """Say in a sentence where `start` lies outside `demonstrated`, or return '' if nowhere.

    All is in SI. `demonstrated` has a pose in each row. Only each joint's least and greatest value
    count, so two rows of those will do. A joint whose column is NaN is not compared.
    """
    lowest, highest = demonstrated.min(axis=0), demonstrated.max(axis=0)
    gaps = np.maximum(lowest - start, start - highest)
    margins = np.where(robot.mask('gripper'), GRIPPER_MARGIN, ANGLE_MARGIN)
    outside = np.flatnonzero((gaps > margins) & ~robot.mask('base'))
    furthest_first = sorted(outside, key=lambda i: -gaps[i] / margins[i])
    phrases = []
    for i in furthest_first[:_MOST_NAMED]:
        joint = robot.joints[i]
        unit = ' open' if joint.kind == 'gripper' else ' rad'
        shown = ' to '.join(dict.fromkeys(map(_rounded, (lowest[i], highest[i]))))
        phrases.append(f'{joint.name} is {_rounded(start[i])}{unit}, where they have {shown}')
    if unnamed := len(outside) - len(phrases):
        phrases.append(f'and {unnamed} more')
    if not phrases:
        return ''
    return f'The start pose lies outside the demonstrations: {"; ".join(phrases)}.'


def _rounded(value: float) -> str:
    return f'{round(value, 2) + 0.0:.2f}'  # adding zero drops the sign of -0.00
