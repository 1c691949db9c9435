"""Decides when the robot's push against the table is a collision."""

from dataclasses import dataclass

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_sim.rig import Rig

_SUSTAINED = 0.25  # s
_INTO_TABLE = 0.003  # m that the servos aim beneath the surface; less is resting or brushing
_STILL = 1e-6


@dataclass(frozen=True)
class TableContact:
    """Holds how hard the robot touches the table, and which motion would lift it off."""

    force: float  # N
    rise: Vector  # m that the point of contact leaves the surface for each joint's unit of motion


class Reflex:
    """Reports a push once. Holding, backing off and homing after it are not a new push."""

    def __init__(self, rig: Rig, embodiment: Embodiment) -> None:
        self._rig = rig
        self._home = embodiment.vector('home')
        self._contact: TableContact | None = None
        self._pushed_for = 0.0
        self._reported = False
        self._report = ''

    def commanded(self, previous: Vector, goal: Vector) -> None:
        # The way home can scrape along the table before it leaves it.
        outward = np.any(abs(goal - self._home) > abs(previous - self._home) + _STILL)
        deeper = self._contact is None or self._contact.rise @ (goal - previous) < -_STILL
        if outward and deeper:
            self._reported = False

    def sense(self, contact: TableContact | None, lead: Vector, elapsed: float) -> None:
        """`lead` is how far each joint's goal is from its position."""
        self._contact = contact
        if not contact or not self._is_a_push(contact, lead):
            # A bounce interrupts a push without ending it.
            self._pushed_for = max(0.0, self._pushed_for - elapsed)
            return
        self._pushed_for += elapsed
        if contact.force >= self._rig.hard_push or self._pushed_for >= _SUSTAINED:
            self._pushed_for = _SUSTAINED
            if not self._reported:
                self._report = f'the arm pushed against the table with {contact.force:.0f} N'
                self._reported = True

    def _is_a_push(self, contact: TableContact, lead: Vector) -> bool:
        aims_into_table = contact.rise @ lead <= -_INTO_TABLE
        return bool(contact.force >= self._rig.firm_push and aims_into_table)

    def take_report(self) -> str:
        report, self._report = self._report, ''
        return report
