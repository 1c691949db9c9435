"""Enters what the arena made of a slip after a closure, and lists all slips for the audit."""

from datetime import datetime
from typing import Literal, NamedTuple

from rc_arena.ledger.dating import last_closure_by
from rc_arena.ledger.store import Ledger, Row
from rc_core.records import Afterthought, Strike


class CorrectedSlip(NamedTuple):
    """Holds one answer that an operator took back. It names no policy."""

    trial: str
    site: str
    kind: Literal['finish', 'unsafe', 'preference', 'scene']
    side: str | None  # of the rollout; or for a preference, the side or 'tie' that was meant
    first: str | None  # the preference that was submitted
    reason: str | None  # why the scene was bad
    counts: bool  # False if it came when the trial was no longer blind


def read_slips(ledger: Ledger) -> list[CorrectedSlip]:
    """Return the slips of the trials that are not open, in the order of their draws."""
    rows = ledger.execute(
        """select id, site, kind, side, first, reason, counts from (
            select retractions.assignment_id, slip as kind, side, null as first, null as reason,
                true as counts
            from retractions cross join attempts on id = rollout_id
            union all
            select assignment_id, 'preference', changed.preference, closures.preference, null,
                assignment_id in (select assignment_id from amendments where action = 'prefer')
            from preference_changes changed cross join closures using (assignment_id)
            union all
            select assignment_id, 'scene', null, null, feedback, true from closures where bad_scene
            union all
            select assignment_id, 'scene', null, null, reason,
                assignment_id in (select assignment_id from amendments where action = 'strike')
            from strikes
        ) cross join states on id = assignment_id where state != 'open' order by states.seq"""
    )
    return [CorrectedSlip._make((*row, bool(counts))) for *row, counts in rows]


def read_slips_by_trial(ledger: Ledger) -> dict[str, list[CorrectedSlip]]:
    """Return the slips that were put right in time."""
    slips: dict[str, list[CorrectedSlip]] = {}
    for slip in read_slips(ledger):
        if slip.counts:
            slips.setdefault(slip.trial, []).append(slip)
    return slips


def add_ruling(ledger: Ledger, report: Afterthought, *, counts: bool) -> None:
    """Enter whether a report counts. A restore carries this over, so it is decided only once."""
    row = {'assignment_id': report.assignment_id, 'action': _action(report, counts=counts)}
    if isinstance(report, Strike):
        row['reason'] = report.reason
    else:
        row |= {'reason': 'The operator corrected the preference', 'side': report.preference}
    ledger.append('amendments', row)


def read_ruling(ledger: Ledger, report: Afterthought) -> bool | None:
    """Tell whether a report counts, or return None if that is not yet decided."""
    rows = ledger.rows('amendments', assignment_id=report.assignment_id)
    actions = {row['action'] for row in rows}
    return next((c for c in (True, False) if _action(report, counts=c) in actions), None)


def _action(report: Afterthought, *, counts: bool) -> str:
    action = 'strike' if isinstance(report, Strike) else 'prefer'
    return action if counts else f'late {action}'


def is_newest_of_its_site(ledger: Ledger, trial: str) -> bool:
    query = """select 1 from assignments own cross join assignments later
        on later.site = own.site and later.seq > own.seq where own.id = :id"""
    return not ledger.value(query, id=trial)


def is_named(ledger: Ledger, trial: str) -> bool:
    return bool(ledger.value('select 1 from named_sides where assignment_id = :id', id=trial))


def was_closed_by(ledger: Ledger, trial: str, moment: datetime) -> bool:
    (closure,) = ledger.rows('closures', assignment_id=trial)
    return bool(closure['seq'] <= last_closure_by(ledger.db, moment))


def read_first_scores(ledger: Ledger) -> dict[tuple[str, str], Row]:
    """Return the operator's score of each side that the organiser has corrected, and when."""
    rows = ledger.execute(
        """select assignment_id, side, score.progress, score.success, amendments.recorded_at
        from amendments cross join last_scores score using (assignment_id, side)
        where action = 'correct' order by amendments.seq"""
    )
    return {
        (trial, side): {'progress': progress, 'success': bool(success), 'corrected_at': at}
        for trial, side, progress, success, at in rows
    }
