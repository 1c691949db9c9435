"""Reads the trials that have ended, for every page, command, export, report and topic.

Each name of a policy here comes from the view `named_sides`, which alone decides who may be named.
"""

import json
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from rc_arena.ledger.amendments import read_correction_reasons, read_exclusions
from rc_arena.ledger.sites import EXCUSED, GIVEN_UP
from rc_arena.ledger.store import Ledger, Row
from rc_arena.records import kind_of
from rc_core.records import FINE_TUNE_TRACK, OPEN_TRACK, Outcome, Side, Verdict
from rc_ranking import Kind

REPEAT = 'Its checkpoint had already completed a trial of the same block'


class EndedSide(NamedTuple):
    """Holds one side with the score that counts. Without a score, its parts are None."""

    side: Side
    policy: str | None  # its label, or None while it may not be named
    progress: float | None
    success: bool | None
    conditions_met: tuple[bool, ...]
    repeated: bool = False  # its checkpoint had already completed a trial of the same block


class EndedTrial(NamedTuple):
    """Holds a trial that was closed or has expired, with the organiser's amendments applied."""

    id: str
    state: str  # its outcome, or 'expired'
    site: str
    organisation: str
    embodiment: str
    instruction: str
    difficulty: int
    condition_count: int
    pool: int
    matchmaking: str
    card_version: str | None
    campaign: str | None
    question: int | None
    preference: str | None
    feedback: str | None
    kind: Kind
    drawn_at: datetime
    given_up: bool  # by its site, though it could have gone on
    excused: bool  # it met an outage of the arena
    struck: bool  # it is void because the operator called its scene bad
    exclusion: str | None  # the oldest reason that stands
    corrections: tuple[str, ...]  # their reasons
    sides: tuple[EndedSide, ...]

    @property
    def track(self) -> str:
        return FINE_TUNE_TRACK if self.card_version else OPEN_TRACK

    @property
    def closed(self) -> bool:
        return self.state != 'expired'

    @property
    def complete(self) -> bool:
        return self.state == Outcome.COMPLETE

    @property
    def lost(self) -> bool:
        """Tell whether its scene was lost midway, so that only some of its sides count."""
        return self.complete and any(side.progress is None for side in self.sides)

    @property
    def named(self) -> bool:
        return self.sides[0].policy is not None

    @property
    def counts(self) -> bool:
        """Tell whether its scores may enter the results."""
        return self.complete and self.named and self.exclusion is None

    def alone(self, side: EndedSide) -> 'EndedTrial':
        """Return one side as a trial of its own, since each checkpoint on a card counts alone."""
        state = Outcome.VOID.value if self.complete and side.progress is None else self.state
        exclusion = self.exclusion or (REPEAT if side.repeated else None)
        return self._replace(sides=(side,), state=state, exclusion=exclusion)


def read_ended(ledger: Ledger) -> list[EndedTrial]:
    """Return the trials that are not open, in the order of their draws."""
    sides = _read_sides(ledger)
    corrections = read_correction_reasons(ledger)
    exclusions = {trial: REPEAT for (trial,) in ledger.execute('select assignment_id from repeats')}
    for trial, reasons in read_exclusions(ledger).items():
        exclusions[trial] = next(iter(reasons.values()))
    rows = ledger.execute(
        f"""select practice or supervised, simulated, scripted, recorded_at, {GIVEN_UP}, {EXCUSED},
            struck, id, state, site, organisation, embodiment, instruction, difficulty,
            json_array_length(conditions), pool, matchmaking, card_version, campaign, question,
            nullif(preference, ''), feedback
        from states trial where state != 'open' order by seq""",
    )
    trials = []
    for unranked, simulated, scripted, drawn_at, given_up, excused, struck, trial, *rest in rows:
        derived = (
            kind_of(unranked, simulated, scripted),
            datetime.fromisoformat(drawn_at),
            bool(given_up),
            bool(excused),
            bool(struck),
            exclusions.get(trial),
            tuple(corrections.get(trial, ())),
            tuple(sides[trial]),
        )
        trials.append(EndedTrial._make((trial, *rest, *derived)))
    return trials


def _read_sides(ledger: Ledger) -> dict[str, list[EndedSide]]:
    names = dict(ledger.execute('select seq, policy from named_sides').fetchall())
    rows = ledger.execute(
        """select seq, assignment_id, side, progress, success, conditions_met
        from counted_scores order by seq"""
    )
    repeated = {seq for (seq,) in ledger.execute('select seq from repeated_sides')}
    sides = defaultdict(list)
    for seq, trial, side, progress, success, met in rows:
        ticks = () if met in (None, '[]') else tuple(json.loads(met))
        succeeded = None if success is None else bool(success)
        ended = EndedSide(side, names.get(seq), progress, succeeded, ticks, seq in repeated)
        sides[trial].append(ended)
    return sides


_DROPS = "sum(state = 'abandoned') as abandoned, sum(state = 'expired') as expired"
# Waiting for a policy that its rival's failure took down is no rerun.
_RERUNS = """select count(*) from counted_attempts run
    where run.assignment_id = trial.id and ending in (select value from json_each(:reruns))
    and not (ending = 'arena_fault' and steps = 0 and exists (
        select 1 from attempts rival
        where rival.assignment_id = trial.id and rival.ending = 'policy_fault'
            and rival.seq < run.seq))"""


def count_by_site(ledger: Ledger) -> list[Row]:
    """Count each site's trials by their state, and its reruns. A lost scene is completed too."""
    return ledger.query(
        f"""select site, sum(state = 'complete') as completed, sum(state = 'void') as void,
            {_DROPS}, sum(state = 'open') as open, sum(({_RERUNS})) as reruns
        from states trial group by site order by site""",
        reruns=Verdict.RERUN.endings,
    )


def count_by_policy(ledger: Ledger) -> list[Row]:
    """Count each policy's trials and reruns, as far as it may be named in them.

    A lost scene is void for the policies that had not finished.
    """
    return ledger.query(
        f"""select policy, embodiment,
            sum(state = 'complete' and progress is not null) as completed,
            sum(state = 'void' or (state = 'complete' and progress is null)) as void, {_DROPS},
            sum(({_RERUNS} and run.side = named.side)) as reruns
        from named_sides named cross join states trial on trial.id = named.assignment_id
        cross join counted_scores score on score.seq = named.seq
        group by embodiment, policy order by embodiment, policy""",
        reruns=Verdict.RERUN.endings,
    )
