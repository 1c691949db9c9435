"""Changes a control step until it, and the braking path behind it, meet every constraint.

Braking from an accepted step was checked with that step. So braking is always safe, and is what
happens when no better step is found.
"""

import copy
from dataclasses import dataclass, replace

import numpy as np

from rc_core.embodiment import Vector
from rc_guard.braking import Braking
from rc_guard.corrections import Corrector, NearGaps, Proposal
from rc_guard.courses import Course, LaggingCourse, PromptCourse, Route
from rc_guard.guard import TOLERANCE, Guard
from rc_guard.margins import Margins
from rc_guard.sweep import Gaps, Sweep
from rc_guard.tracking import Tracker, Tracking

# These bound the time that a tick takes. A long braking path leaves time for fewer corrections.
_MOST_CORRECTIONS = 3
_MOST_POSES = 16
_MOST_GAPS = 20


@dataclass(frozen=True)
class _Check:
    """Holds the tightest gaps on one course, the very tightest first."""

    sweep: Sweep
    gaps: Gaps
    slack: Vector  # m that each has to spare
    route: Route

    @property
    def failing(self) -> list[int]:
        pairs: list[int] = self.gaps.pair[self.slack < 0].tolist()
        return pairs

    def linearised(self) -> NearGaps:
        return NearGaps.of(self.sweep, self.gaps, self.route)


class Steering:
    """Guards the steps of one motion."""

    def __init__(self, guard: Guard, start: Vector) -> None:
        self._guard = guard
        self._arm = guard.robot.mask('arm')
        self._shaped = ~guard.robot.mask('base')
        self._braking = Braking(guard.robot)
        self._margins = Margins(guard, start)
        self._tracker = Tracker(guard.robot, start)
        # The gaps of the last step if it was steered, and the pose from which they count.
        self._last_steered: tuple[NearGaps, Vector] | None = None
        self._in_the_way: list[int] = []  # the pairs that have changed the latest step

    def copy(self) -> 'Steering':
        """A steering in the same state, on which a step can be tried."""
        trial = copy.copy(self)
        trial._margins = copy.copy(self._margins)
        trial._tracker = copy.copy(self._tracker)
        return trial

    @property
    def obstacle(self) -> str:
        """In words, what changed the latest step, if anything did."""
        return self._guard.describe(self._in_the_way[0], 'would hit') if self._in_the_way else ''

    def steer(self, proposal: Proposal, measured: Vector) -> tuple[Vector, set[str]]:
        """The step to take, and the names of the constraints that changed it."""
        tracking = self._tracker.update(proposal.position, measured)
        self._in_the_way = []
        step = proposal.step
        if step[self._shaped].any():
            self._margins.update(proposal.position, tracking)
            courses = self._courses(proposal.position, tracking)
            step = np.where(self._shaped, self._safe_step(proposal, courses), step)
        return step, set(self._guard.constraint[self._in_the_way].tolist())

    def _courses(self, command: Vector, tracking: Tracking) -> list[Course]:
        """The courses of a robot that does not follow, if it does not, and then the commanded."""
        guard, floors = self._guard, self._margins.floors
        courses: list[Course] = []
        if not tracking.prompt:
            measured = tracking.measured
            allowance = floors - guard.floors_at(measured, np.minimum(guard.clearance, floors))
            courses.append(LaggingCourse(measured, tracking.settled, tracking.lags, allowance))
        if tracking.stuck.any():
            start = tracking.settled
            if not tracking.stuck[self._arm].any():
                start = np.where(self._arm, command, start)
            allowance = floors - guard.floors_at(start, guard.clearance)
            courses.append(PromptCourse(start, 1.0 - tracking.stuck, allowance))
        return [*courses, PromptCourse(command, np.ones_like(command), np.zeros_like(floors))]

    def _safe_step(self, proposal: Proposal, courses: list[Course]) -> Vector:
        step, model = self._first_try(proposal)
        steered, corrections, poses = model is not None, 0, 0
        while (check := self._first_failure(step, courses)).failing:
            self._in_the_way += check.failing
            poses += len(check.route.poses)
            if corrections == _MOST_CORRECTIONS or (corrections and poses > _MOST_POSES):
                return proposal.braking
            model = model + check.linearised() if model else check.linearised()
            corrector = self._corrector(model, proposal)
            too_close = corrector.too_close(step)
            steered |= bool(too_close.any())
            step = corrector.corrected(step, too_close)
            corrections += 1
        if steered and len(check.slack):
            self._last_steered = check.linearised(), proposal.position
        return step

    def _first_try(self, proposal: Proposal) -> tuple[Vector, NearGaps | None]:
        """Go on steering while the target is still behind the obstacle.

        The limiter's own step could pass, since it is still undoing the last one. Taking it would
        make the arm rock between the two.
        """
        last, self._last_steered = self._last_steered, None
        if last is None:
            return proposal.step, None
        last_gaps, last_position = last
        near = last_gaps.after(proposal.position - last_position)
        corrector = self._corrector(near, proposal)
        too_close = corrector.too_close(proposal.unhurried)
        if not too_close.any():
            return proposal.step, None
        self._in_the_way += near.pair[too_close].tolist()
        return corrector.corrected(proposal.step, too_close), near

    def _corrector(self, near: NearGaps, proposal: Proposal) -> Corrector:
        return Corrector(near, proposal, self._margins, self._braking, self._arm)

    def _first_failure(self, step: Vector, courses: list[Course]) -> _Check:
        """The check of the first course that fails, or else of the last."""
        path = self._braking.path(step)
        for course in courses:
            check = self._check(path, course)
            if check.failing:
                break
        return check

    def _check(self, path: Vector, course: Course) -> _Check:
        margins = self._margins
        route = course.route(path)
        sweep = self._guard.sweep(route.poses)
        durations = (route.steps[1:] - route.steps[:-1])[:, None]
        # Quick bounds rule out most pairs, and only the others are measured.
        least = sweep.least_distances()[1:] + course.allowance
        too_fast = sweep.most_travel() > durations * margins.allowed_travel(least, slice(None))
        pose, pair = np.nonzero((least < margins.floors) | too_fast)
        gaps = sweep.gaps(pose + 1, pair)
        gaps = replace(gaps, distance=gaps.distance + course.allowance[pair])

        room = gaps.distance - margins.floors[pair] + TOLERANCE
        moved = sweep.travel(gaps) / durations[pose]
        travel = margins.counted_travel(moved, gaps.normal, gaps.distance, pair)
        slack = np.minimum(room, margins.allowed_travel(gaps.distance, pair) - travel)
        tightest = np.argsort(slack)[:_MOST_GAPS]
        return _Check(sweep, gaps[tightest], slack[tightest], route)
