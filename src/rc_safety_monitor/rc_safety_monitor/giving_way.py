"""Takes back part of a stiff arm's command in contact, so that it presses as a soft arm would.

A stiff arm presses in proportion to the lead of its command. The soft arm's course is the command
plus what has been given. In contact, the command keeps only `share` of that course's lead.
"""

from collections import deque

import numpy as np

from rc_core.embodiment import Embodiment, Vector

# Seconds by which a free arm trails its commands, under a trajectory controller.
_TRAILING = 0.2
# Radians that a free arm may be off those commands for its friction. Its motion adds these shares
# of a step, of a step's change, and of its braking distance.
_FRICTION = 0.003
_OF_STEP, _OF_CHANGE, _OF_BRAKING = 0.1, 0.7, 0.4
# No more than this share of `max_lead` is given, so an arm that does not follow is still found out.
_MOST_GIVEN = 0.3
_TINY = 1e-12


class GivingWay:
    """Watches one motion. What it gives lies between the measured pose and the soft arm's."""

    def __init__(self, embodiment: Embodiment, share: float, start: Vector) -> None:
        self._arm = embodiment.mask('arm')
        self._share = share
        self._most = _MOST_GIVEN * embodiment.vector('max_lead')
        accelerations = embodiment.vector('max_acceleration')[self._arm]
        self._braking = float(accelerations.min()) / embodiment.control_rate**2
        self._measured = start
        length = round(_TRAILING * embodiment.control_rate) + 1
        self._commands = deque([start * self._arm] * length, maxlen=length)
        self._course = self._commands.copy()
        # By how much the command falls short of the course: the last two, and the next.
        self.earlier = self.given = self.next = np.zeros_like(start)

    def hear(self, measured: Vector, command: Vector) -> None:
        """Call once a step, with the last command."""
        if self._share == 1:
            return
        measured, command = measured * self._arm, command * self._arm
        moved, self._measured = (measured - self._measured) * self._arm, measured
        self.earlier, self.given = self.given, self.next
        self._commands.append(command)
        self._course.append(command + self.given)
        course = np.array(self._course)
        steps = np.diff(course, axis=0)
        aim, due = self._nearest(measured)
        lead = course[-1] + steps[-1] - measured
        if _size(aim - measured) > self._free_error(steps):
            # An arm that slides or pulls a load needs the lead by which it merely trails.
            follows = np.clip(moved @ steps[-1] / (steps[-1] @ steps[-1] + _TINY), 0, 1)
            wanted = (1 - self._share) * (lead + follows * (due - measured - lead))
        else:
            # No faster than the arm follows, since it may still be touching.
            released = (_FRICTION + _size(moved)) / (_size(self.given) + _TINY)
            wanted = self.given * max(1 - released, 0)
        wanted = wanted.clip(np.minimum(lead, 0), np.maximum(lead, 0))
        self.next = wanted / max(_size(wanted / self._most), 1)

    def _free_error(self, steps: Vector) -> float:
        step, change = _size(steps), _size(np.diff(steps, axis=0))
        braking_distance = step**2 / (2 * self._braking)
        return _FRICTION + _OF_STEP * step + _OF_CHANGE * change + _OF_BRAKING * braking_distance

    def _nearest(self, measured: Vector) -> tuple[Vector, Vector]:
        """Return the nearest point on the path of the latest commands, and the course's then."""
        commands, course = np.array(self._commands), np.array(self._course)
        starts, sides = commands[:-1], np.diff(commands, axis=0)
        along = ((measured - starts) * sides).sum(1) / ((sides**2).sum(1) + _TINY)
        along = along.clip(0, 1)[:, None]
        points = starts + along * sides
        nearest = np.linalg.norm(points - measured, axis=1).argmin()
        return points[nearest], (course[:-1] + along * np.diff(course, axis=0))[nearest]


def _size(values: Vector) -> float:
    return float(np.abs(values).max())
