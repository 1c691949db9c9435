"""Changes a control step until it, and the braking path behind it, meet every constraint.

Braking from an accepted step was checked with that step. So braking is always safe, and is what
happens when no better step is found.
"""

import numpy as np

from rc_core.embodiment import Vector
from rc_guard.braking import Braking
from rc_guard.corrections import Corrector, NearGaps, Proposal
from rc_guard.guard import TOLERANCE, Guard
from rc_guard.margins import Margins
from rc_guard.sweep import Gaps, Sweep

# These bound the time that a tick takes.
_MOST_CHECKS = 4
_MOST_GAPS = 20
_MOST_POSES = 16


class Steering:
    """Guards the steps of one motion."""

    def __init__(self, guard: Guard, start: Vector) -> None:
        self._guard = guard
        self._arm = guard.robot.mask('arm')
        self._shaped = ~guard.robot.mask('base')
        self._braking = Braking(guard.robot)
        self._margins = Margins(guard, start)
        # The gaps of the last step if it was steered, and the pose from which they count.
        self._last_steered: tuple[NearGaps, Vector] | None = None
        self._in_the_way: list[int] = []  # the pairs that have changed the latest step

    @property
    def obstacle(self) -> str:
        """In words, what changed the latest step, if anything did."""
        return self._guard.describe(self._in_the_way[-1], 'would hit') if self._in_the_way else ''

    def steer(self, proposal: Proposal, measured: Vector) -> tuple[Vector, set[str]]:
        """The step to take, and the names of the constraints that changed it."""
        self._in_the_way = []
        step = proposal.step
        if step[self._shaped].any():
            self._margins.update(proposal.position, measured)
            step = np.where(self._shaped, self._safe_step(proposal), step)
        return step, set(self._guard.constraint[self._in_the_way].tolist())

    def _safe_step(self, proposal: Proposal) -> Vector:
        step, model = self._first_try(proposal)
        steered, poses = model is not None, 0
        for check in range(_MOST_CHECKS):
            path = self._braking.path(step)
            sweep = self._guard.sweep(proposal.position + path)
            gaps, slack = self._measure(sweep)
            tightest = np.argsort(slack)[:_MOST_GAPS]
            if not (slack < 0).any():
                if steered and len(tightest):
                    self._last_steered = NearGaps.of(sweep, gaps[tightest], path), proposal.position
                return step
            self._in_the_way += gaps.pair[tightest[slack[tightest] < 0]][::-1].tolist()
            poses += len(path)
            if check + 1 == _MOST_CHECKS or (check and poses > _MOST_POSES):
                break
            near = NearGaps.of(sweep, gaps[tightest], path)
            model = model + near if model else near
            corrector = self._corrector(model, proposal)
            too_close = corrector.too_close(step)
            steered |= bool(too_close.any())
            step = corrector.corrected(step, too_close)
        return proposal.braking

    def _first_try(self, proposal: Proposal) -> tuple[Vector, NearGaps | None]:
        """Go on steering while the target is still behind the obstacle.

        The limiter's own step could pass, since it is still undoing the last one. Taking it would
        make the arm rock between the two.
        """
        last, self._last_steered = self._last_steered, None
        if last is None:
            return proposal.step, None
        near = last[0].after(proposal.position - last[1])
        corrector = self._corrector(near, proposal)
        too_close = corrector.too_close(proposal.unhurried)
        if not too_close.any():
            return proposal.step, None
        self._in_the_way += near.pair[too_close].tolist()
        return corrector.corrected(proposal.step, too_close), near

    def _corrector(self, near: NearGaps, proposal: Proposal) -> Corrector:
        return Corrector(near, proposal, self._margins, self._braking, self._arm)

    def _measure(self, sweep: Sweep) -> tuple[Gaps, Vector]:
        """The gaps that could break a constraint, and the metres that each has to spare."""
        margins = self._margins
        least = sweep.least_distances()[1:]
        too_fast = sweep.most_travel() > margins.allowed_travel(least, slice(None))
        pose, pair = np.nonzero((least < margins.floors) | too_fast)
        gaps = sweep.gaps(pose + 1, pair)
        room = gaps.distance - margins.floors[pair] + TOLERANCE
        travel = margins.counted_travel(sweep.travel(gaps), gaps.normal, gaps.distance, pair)
        return gaps, np.minimum(room, margins.allowed_travel(gaps.distance, pair) - travel)
