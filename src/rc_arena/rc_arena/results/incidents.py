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
_SITES_CAUSES = {Cause.SITE_CLOSED, Cause.SITE_SILENT, Cause.SITE_ERROR, Cause.REPLACED}
_ARENAS_CAUSES = {Cause.SHUTDOWN, Cause.ARENA_ERROR}


class SideIncidents(NamedTuple):
    """Holds what befell one side."""

    policy: str  # blank on a card, and wherever a name could lift a blind
    rerun: bool  # the site cut it short, or ran it more often than it reported
    absent: bool  # the policy was offline, or failed before it saw the task
    finished: bool
    unrelayed: bool  # finished by the site's word, though the relay passed it no observation


class Incidents(NamedTuple):
    """Holds what befell one trial."""

    site: str
    organisation: str
    embodiment: str
    dropped: bool  # by the site
    redrawn: bool  # the policies of the pair that the site had just dropped
    sides: tuple[SideIncidents, ...]
    kind: Kind = 'real'
    track: str = OPEN_TRACK


def find_incidents(ended: Sequence[EndedTrial], rollouts: Rollouts) -> Iterator[Incidents]:
    """Yield the newest first, without practice and supervised trials."""
    for trial in reversed(ended):
        if trial.kind == 'practice':
            continue
        sides = []
        for side in trial.sides:
            key, policy = (trial.id, side.side), None if trial.card_version else side.policy
            found = _side(policy or '', rollouts.reported[key], rollouts.relayed[key])
            # After a crash or a restore, the relay's records may be missing.
            sides.append(found._replace(unrelayed=False) if trial.excused else found)
        yield Incidents(
            site=trial.site,
            organisation=trial.organisation,
            embodiment=trial.embodiment,
            dropped=trial.given_up and not trial.excused,
            redrawn=trial.matchmaking == 'again',
            sides=tuple(sides),
            kind=trial.kind,
            track=trial.track,
        )


def _side(
    policy: str, reported: list[ReportedRollout], relayed: list[RelayedRollout]
) -> SideIncidents:
    attempts = {rollout.id: rollout.ending for rollout in reported}
    standing = {attempt for attempt, ending in attempts.items() if ending not in _RERUN_ENDINGS}
    excused = {rollout.id for rollout in relayed if rollout.cause not in _SITES_CAUSES}
    ran = [rollout.id for rollout in relayed if rollout.calls]
    recorded = {rollout.id for rollout in relayed}
    # An arena that died has no record, and the site is not to blame for that.
    cut_short = {
        attempt
        for attempt, ending in attempts.items()
        if attempt not in standing and (attempt in recorded or ending != Ending.ARENA_FAULT)
    }
    unreported = any(rollout not in attempts and rollout not in excused for rollout in ran)
    return SideIncidents(
        policy=policy,
        rerun=bool(cut_short - excused) or unreported or len(set(ran)) < len(ran),
        absent=any(
            r.id in excused and r.cause not in _ARENAS_CAUSES and not r.calls for r in relayed
        ),
        finished=bool(standing),
        unrelayed=any(
            attempt not in ran
            and not (attempt in excused and attempts[attempt] == Ending.POLICY_FAULT)
            for attempt in standing
        ),
    )
