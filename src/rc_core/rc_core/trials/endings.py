"""Names the ways in which a rollout and a trial end, and who is blamed for each."""

from enum import Enum


class Verdict(Enum):
    """Says what an ending means for a side's score."""

    SCORED = 'scored'  # the operator scores as usual
    FAILED = 'failed'  # a failure, with the progress made
    ZERO = 'zero'  # a failure, with zero progress
    RERUN = 'rerun'  # the side runs again, on the same ticket

    @property
    def endings(self) -> tuple[str, ...]:
        """As they are stored."""
        return tuple(ending.value for ending, verdict in _BLAME.items() if verdict is self)


class Ending(str, Enum):
    """Says why a rollout ended."""

    FINISHED = 'finished'
    DONE = 'done'
    BUDGET = 'budget'
    POLICY_FAULT = 'policy_fault'
    UNSAFE_MOTION = 'unsafe_motion'
    COLLISION = 'collision'
    OUTSIDE_STOP = 'outside_stop'
    SITE_FAULT = 'site_fault'  # the robot, a camera or the site's software
    ARENA_FAULT = 'arena_fault'  # the network, the arena, or a policy that has not seen the task

    @property
    def verdict(self) -> Verdict:
        return _BLAME[self]


_BLAME = {
    Ending.FINISHED: Verdict.SCORED,
    Ending.DONE: Verdict.SCORED,
    Ending.BUDGET: Verdict.SCORED,
    Ending.POLICY_FAULT: Verdict.FAILED,
    Ending.UNSAFE_MOTION: Verdict.ZERO,
    Ending.COLLISION: Verdict.ZERO,
    Ending.OUTSIDE_STOP: Verdict.RERUN,
    Ending.SITE_FAULT: Verdict.RERUN,
    Ending.ARENA_FAULT: Verdict.RERUN,
}


class Outcome(str, Enum):
    """Says how a trial was closed."""

    COMPLETE = 'complete'
    VOID = 'void'
    ABANDONED = 'abandoned'


class Slip(str, Enum):
    """Says what the operator takes back of a rollout."""

    FINISH = 'finish'
    UNSAFE = 'unsafe'  # a mark, or the answer that a stop was for unsafe motion
