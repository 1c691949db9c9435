"""Reads what befell each side of the ended trials, by the site's word and by the relay's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rc_arena.ledger.ended import EndedTrial
from rc_arena.ledger.rollouts import RelayedRollout, ReportedRollout, Rollouts
from rc_arena.records import Cause
from rc_core.records import OPEN_TRACK, Ending, Verdict
from rc_ranking import Kind

_RERUN_ENDINGS = Verdict.RERUN.endings
# A site can bring these about at will.
_SITES_ENDINGS = (None, Ending.SITE_FAULT)
_ARENAS_CAUSES = {Cause.SHUTDOWN, Cause.ARENA_ERROR}


class SideIncidents(NamedTuple):
    """Holds what befell one side."""

    policy: str  # blank on a card, and wherever a name could lift a blind
    rerun: bool  # the site cut it short, or ran it more often than it reported
    absent: bool  # the policy was offline, or failed before it saw the task
    finished: bool
    unrelayed: bool  # finished by the site's word, which the relay's record does not bear out
    cut_off: bool = False  # its scene was lost before it had finished
    progress: float | None = None


class Incidents(NamedTuple):
    """Holds what befell one trial."""

    site: str
    organisation: str
    embodiment: str
    dropped: bool  # by the site
    redrawn: bool  # the policies of the trial that the site had just dropped
    sides: tuple[SideIncidents, ...]
    kind: Kind = 'real'
    track: str = OPEN_TRACK
    unserved: bool = False  # dropped when the relay could not serve it, outside any outage


def find_incidents(ended: Sequence[EndedTrial], rollouts: Rollouts) -> Iterator[Incidents]:
    """Yield the newest first, without practice and supervised trials."""
    for trial in reversed(ended):
        if trial.kind == 'practice':
            continue
        sides = []
        rival_failed = False
        for side in trial.sides:
            key, policy = (trial.id, side.side), None if trial.card_version else side.policy
            relayed = rollouts.relayed[key]
            # After a crash or a restore, the relay's records may be missing.
            found = _side(policy or '', rollouts.reported[key], relayed, all_kept=not trial.excused)
            cut_off = trial.complete and side.progress is None
            found = found._replace(cut_off=cut_off, progress=side.progress)
            # A failure can take down the process that serves the rival too.
            sides.append(found._replace(absent=False) if rival_failed else found)
            rival_failed |= any(rollout.ending == Ending.POLICY_FAULT for rollout in relayed)
        yield Incidents(
            site=trial.site,
            organisation=trial.organisation,
            embodiment=trial.embodiment,
            dropped=trial.given_up and not trial.excused,
            redrawn=trial.matchmaking == 'again',
            sides=tuple(sides),
            kind=trial.kind,
            track=trial.track,
            unserved=not (trial.complete or trial.given_up or trial.excused),
        )


def _side(
    policy: str, reported: list[ReportedRollout], relayed: list[RelayedRollout], *, all_kept: bool
) -> SideIncidents:
    attempts = {rollout.id: rollout.ending for rollout in reported}
    standing = {attempt for attempt, ending in attempts.items() if ending not in _RERUN_ENDINGS}
    excused = {rollout.id for rollout in relayed if rollout.ending not in _SITES_ENDINGS}
    ran = [rollout.id for rollout in relayed if rollout.calls]
    recorded = {rollout.id for rollout in relayed}
    # An arena that died has no record, and the site is not to blame for that.
    cut_short = {
        attempt
        for attempt, ending in attempts.items()
        if attempt not in standing and (attempt in recorded or ending != Ending.ARENA_FAULT)
    }
    unreported = any(rollout not in attempts and rollout not in excused for rollout in ran)
    endings = {rollout.id: rollout.ending for rollout in relayed}
    unrecorded = any(
        attempt not in ran and endings.get(attempt) != attempts[attempt] for attempt in standing
    )
    # A failure on another robot than the trial's first is recorded as the site's error.
    failed = {
        rollout.id
        for rollout in relayed
        if rollout.ending == Ending.POLICY_FAULT or rollout.cause is Cause.SITE_ERROR
    }
    contradicted = any(attempts[attempt] in Verdict.SCORED.endings for attempt in standing & failed)
    ran_twice_under_one_id = len(set(ran)) < len(ran)
    # A load ahead of time has no attempt. Its failure cost nothing if the side then ran.
    absent = any(
        rollout.ending == Ending.ARENA_FAULT and rollout.cause not in _ARENAS_CAUSES
        for rollout in relayed
        if rollout.id in attempts or not standing
    )
    return SideIncidents(
        policy=policy,
        rerun=bool(cut_short - excused) or unreported or ran_twice_under_one_id,
        absent=absent,
        finished=bool(standing),
        unrelayed=contradicted or (unrecorded and all_kept),
    )
