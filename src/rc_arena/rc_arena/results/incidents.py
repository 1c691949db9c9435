"""Reads what befell each side of the ended trials, by the site's word and by the relay's."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from sqlite_utils import Database

from rc_arena.members.site_pauses import DROPPED_BY_SITE, owed_ids
from rc_arena.records import Cause, kind_of
from rc_core.records import SIDES, Ending, Verdict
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


class _Relayed(NamedTuple):
    id: str
    cause: Cause
    calls: int


def read_incidents(db: Database) -> Iterator[Incidents]:
    """Newest first, without practice and supervised trials."""
    attempts: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for trial, side, attempt, ending in db.execute(
        'select assignment_id, side, id, ending from counted_attempts'
    ):
        attempts[trial, side][attempt] = ending
    relayed: dict[tuple[str, str], list[_Relayed]] = defaultdict(list)
    for trial, side, rollout, cause, calls in db.execute(
        'select assignment_id, side, rollout_id, cause, calls from rollouts'
    ):
        relayed[trial, side].append(_Relayed(rollout, Cause(cause), calls))

    owed = owed_ids(db)
    for trial, site, organisation, embodiment, rule, dropped, excused, *rest in db.execute(
        f"""select id, site, organisation, embodiment, matchmaking, {DROPPED_BY_SITE},
            id in (select assignment_id from excuses), policy_a, policy_b, simulated, scripted
        from states where state != 'open' and not (practice or supervised) order by seq desc"""
    ):
        policies, kind = rest[:2], kind_of(False, *rest[2:])
        named = all(policies) and trial not in owed
        sides = tuple(
            _side(policy if named else '', attempts[trial, side], relayed[trial, side])
            for side, policy in zip(SIDES, policies, strict=False)
            if policy
        )
        if excused:  # a crash or a restore may have lost the relay's records
            sides = tuple(side._replace(unrelayed=False) for side in sides)
        yield Incidents(site, organisation, embodiment, bool(dropped), rule == 'again', sides, kind)


def _side(policy: str, attempts: dict[str, str], relayed: list[_Relayed]) -> SideIncidents:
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
