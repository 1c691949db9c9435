"""Works out the planner's geometry: the path of the commands, and timed curves toward a goal."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from rc_core.embodiment import Vector

State = tuple[Vector, Vector]  # positions and velocities


@dataclass(frozen=True)
class Trajectory:
    """Holds the timed points that are sent to a trajectory controller."""

    times: Vector  # seconds from its arrival
    positions: Vector  # points x joints
    velocities: Vector

    def spline(self, start: State) -> CubicHermiteSpline:
        """What a trajectory controller makes of it, from this state."""
        position, velocity = start
        return CubicHermiteSpline(
            [0, *self.times], [position, *self.positions], [velocity, *self.velocities]
        )


def fastest(start: State, goal: Vector, speed: Vector, limit: Vector, lead_in: float) -> Trajectory:
    """Each joint changes speed, cruises and brakes, past its goal and back if it must.

    `limit` is the acceleration, and the first point comes after `lead_in` seconds.
    """
    position, velocity = start
    way = np.where(goal - position >= velocity * np.abs(velocity) / (2 * limit), 1.0, -1.0)
    distance, first = way * (goal - position), way * velocity
    peak = np.sqrt(np.maximum(limit * distance + first**2 / 2, 0))
    peak = np.clip(peak, 1e-9, speed)
    change, brake = np.abs(peak - first) / limit, peak / limit
    cruise = np.maximum(distance - (first + peak) * change / 2 - peak * brake / 2, 0) / peak

    spacing = lead_in / 2
    beyond = max(float(np.max(change + cruise + brake)) - lead_in, 0)
    times = lead_in + spacing * np.arange(math.ceil(beyond / spacing) + 1)
    changed = np.minimum(times[:, None], change)
    cruised = np.clip(times[:, None] - change, 0, cruise)
    braked = np.clip(times[:, None] - change - cruise, 0, brake)
    push = np.sign(peak - first) * limit
    gone = (first + push * changed / 2) * changed + peak * (cruised + braked)
    positions = position + way * (gone - limit * braked**2 / 2)
    velocities = way * (first + push * changed - limit * braked)
    # Exactly, because the controller rejects a trajectory that ends in motion.
    positions[-1], velocities[-1] = goal, 0.0
    return Trajectory(times, positions, velocities)


def peak_accelerations(spline: CubicHermiteSpline) -> Vector:
    """For each piece and joint. A cubic's acceleration peaks at one of its ends."""
    at_start = 2 * spline.c[1]
    at_end = at_start + 6 * spline.c[0] * np.diff(spline.x)[:, None]
    peaks: Vector = np.maximum(np.abs(at_start), np.abs(at_end))
    return peaks


class CommandedPath:
    """Joins a motion's commands by straight lines. A place on it is in seconds of commands."""

    def __init__(self, start: Vector, period: float, speed: Vector) -> None:
        self._period = period
        self._longest_step = speed * period
        self._corners = [start]
        self._begins = 0.0

    @property
    def end(self) -> float:
        return self._begins + (len(self._corners) - 1) * self._period

    def extend(self, command: Vector, elapsed: float) -> None:
        """Add a command that came `elapsed` seconds after the last, and any lost between them."""
        last = self._corners[-1]
        step = command - last
        fewest = max(math.ceil(np.max(np.abs(step) / self._longest_step) - 0.01), 1)
        counts = np.arange(fewest, max(fewest, round(elapsed / self._period)) + 1)
        # A late command continues the last step, and one that follows a lost command doubles it.
        before_last = self._corners[-2] if len(self._corners) > 1 else last
        changes = np.abs(step / counts[:, None] - (last - before_last)).max(axis=1)
        count = counts[changes.argmin()]
        self._corners += list(np.linspace(last, command, count + 1)[1:])

    def forget_before(self, place: float) -> None:
        while len(self._corners) > 2 and self._begins + 2 * self._period < place:
            del self._corners[0]
            self._begins += self._period

    def top_speeds(self) -> Vector:
        speeds: Vector = np.abs(np.diff(self._corners, axis=0)).max(axis=0) / self._period
        return speeds

    def timed(self, schedule: Trajectory) -> Trajectory:
        """The joints' trajectory, given that of the place on the path."""
        corners = np.array(self._corners)
        slopes = np.gradient(corners, self._period, axis=0)
        index = np.clip((schedule.positions - self._begins) / self._period, 0, len(corners) - 1)
        before = np.minimum(index[:, 0].astype(int), len(corners) - 2)
        share = index - before[:, None]
        positions = corners[before] + share * (corners[before + 1] - corners[before])
        slope = slopes[before] + share * (slopes[before + 1] - slopes[before])
        return Trajectory(schedule.times, positions, slope * schedule.velocities)
