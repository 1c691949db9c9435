"""Turns any targets into one command a control step, within every limit."""

import copy
import math
from collections import Counter

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_guard.braking import Braking, stoppable
from rc_guard.corrections import Proposal
from rc_guard.steering import Steering

_ROUNDING = 1e-9


class Limiter:
    """Starts at rest, so the first step is limited like any other.

    Targets that keep to the limits pass unchanged. Others are chased as fast as the limits allow,
    never faster than lets each joint stop where its targets turn back or end.
    """

    def __init__(
        self,
        embodiment: Embodiment,
        start: Vector,
        *,
        robot: Embodiment | None = None,
        steering: Steering | None = None,
    ) -> None:
        """`robot` is the embodiment before a site tightened it, by whose limits it brakes."""
        self._steering = steering
        period = 1 / embodiment.control_rate
        self._lower = embodiment.vector('lower')
        self._upper = embodiment.vector('upper')
        self.max_lead = embodiment.vector('max_lead')
        self._step_limit = embodiment.vector('max_step')
        self._speed_limit = embodiment.vector('max_speed') * period
        self._max_step = np.minimum(self._step_limit, self._speed_limit)
        self._max_change = embodiment.vector('max_acceleration') * period**2
        self._braking = Braking(robot or embodiment)
        self._slowing = Braking(embodiment)
        # The steps that it takes to brake from full speed.
        self.horizon = math.ceil(float(np.max(self._max_step / self._max_change))) + 1
        self._base = embodiment.mask('base')
        self.position = start
        self.path = [start]  # every position so far, but for those at which it stood still
        self._step = np.zeros_like(start)
        self.halt_base()

    @property
    def at_rest(self) -> bool:
        return bool(np.abs(self._step).max() < _ROUNDING)

    @property
    def step(self) -> Vector:
        """The latest change of position."""
        return self._step

    @property
    def resting_pose(self) -> Vector:
        """Where the robot comes to rest if it slows down from now on, within the site's limits."""
        way: Vector = self._slowing.path(self._slowing.after(self._step))[-1]
        return self.position + way

    @property
    def obstacle(self) -> str:
        """In words, what the guard kept the robot from in the latest step."""
        return self._steering.obstacle if self._steering else ''

    def copy(self) -> 'Limiter':
        """A limiter in the same state, on which a step can be tried."""
        trial = copy.copy(self)
        trial.path = []
        trial._steering = self._steering and self._steering.copy()
        return trial

    def follow(self, targets: Vector, measured: Vector) -> Counter[str]:
        """Advance toward the first row, looking ahead at the rest. Returns the limits that bit."""
        asked = targets[np.minimum(np.arange(self.horizon), len(targets) - 1)]
        lower, upper = self._range()
        measured = np.where(self._base, self.position, measured)
        inside = asked.clip(lower, upper)
        near = inside.clip(measured - self.max_lead, measured + self.max_lead)
        ahead = near.clip(lower, upper) - self.position
        capped = ahead[0].clip(-self._max_step, self._max_step)
        unhurried = capped.clip(-self._stoppable(-ahead), self._stoppable(ahead))
        step = self._reachable(unhurried)
        excess = {
            'position': np.abs(inside[0] - asked[0]),
            'lead': np.abs(near[0] - inside[0]),
            'step': np.abs(ahead[0]) - self._step_limit,
            'speed': np.abs(ahead[0]) - self._speed_limit,
            'acceleration': np.abs(step - capped),
        }
        clamps = Counter(limit for limit, over in excess.items() if over.max() > _ROUNDING)
        if self._steering:
            lowest, highest = self._leeway(step, measured)
            braking = self._braking.after(self._step)
            proposal = Proposal(self.position, ahead[0], unhurried, step, lowest, highest, braking)
            step, constraints = self._steering.steer(proposal, measured)
            clamps.update(constraints)
        self._advance(step)
        return clamps

    def brake(self) -> None:
        self.halt_base()
        self._advance(self._braking.after(self._step))

    def halt_base(self) -> None:
        """At once: a base's own controller slows it, and knows how to keep its balance."""
        self.position = np.where(self._base, 0.0, self.position)
        self._step[self._base] = 0.0

    def _range(self) -> tuple[Vector, Vector]:
        """A joint found outside its limits may come back, and go no further out."""
        return np.minimum(self._lower, self.position), np.maximum(self._upper, self.position)

    def _stoppable(self, ahead: Vector) -> Vector:
        return stoppable(ahead, self._max_change, self.horizon)

    def _reachable(self, wanted: Vector) -> Vector:
        step = wanted.clip(self._step - self._max_change, self._step + self._max_change)
        lower, upper = self._range()
        return step.clip(lower - self.position, upper - self.position)

    def _leeway(self, step: Vector, measured: Vector) -> tuple[Vector, Vector]:
        """The lowest and the highest step that the guard may take in place of this one."""
        lower, upper = self._range()
        behind = self.position - np.maximum(lower, measured - self.max_lead)
        ahead = np.minimum(upper, measured + self.max_lead) - self.position
        lowest = self._reachable(-np.minimum(self._stoppable(behind[None]), self._max_step))
        highest = self._reachable(np.minimum(self._stoppable(ahead[None]), self._max_step))
        return np.minimum(lowest, step), np.maximum(highest, step)

    def _advance(self, step: Vector) -> None:
        position = (self.position + step).clip(*self._range())
        self._step = position - self.position
        self.position = position
        if not self.at_rest:
            self.path.append(position)
