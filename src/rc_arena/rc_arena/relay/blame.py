"""Turns what the relay saw into an ending, which says who is to blame."""

from rc_arena.records import Cause
from rc_core.records import Ending

_ENDINGS = {
    Cause.SITE_CLOSED: None,
    Cause.SITE_SILENT: Ending.SITE_FAULT,
    Cause.SITE_ERROR: Ending.SITE_FAULT,
    Cause.REPLACED: Ending.SITE_FAULT,
    Cause.CALLS_SPENT: Ending.BUDGET,
    Cause.WAIT_SPENT: Ending.BUDGET,
    Cause.SHUTDOWN: Ending.ARENA_FAULT,
    Cause.ARENA_ERROR: Ending.ARENA_FAULT,
}


class RolloutOverError(Exception):
    """Ends a rollout. Its words are for the policy's team and the ledger, never for a site."""

    def __init__(self, cause: Cause, words: str = '') -> None:
        self.cause, self.words = cause, words


def ending_of(cause: Cause, *, answerable: bool) -> Ending | None:
    """Return the ending, or None if the site ended the rollout and only it knows why.

    A policy is `answerable` once it could gain by failing, because it has seen the task. Until
    then, its failure or its absence only means that the arena could not serve the side.
    """
    if cause in _ENDINGS:
        return _ENDINGS[cause]
    return Ending.POLICY_FAULT if answerable else Ending.ARENA_FAULT
