"""Enters draws and their sites' reports, and looks single trials up.

A Draw names the policies of a trial that may still be open. It is for running the trial, and
nothing of it may be shown: `ended.py` reads what may be.
"""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TypeVar

from rc_arena import clock
from rc_arena.errors import ConflictError, ForbiddenError, NotFoundError
from rc_arena.ledger.cards import read_card
from rc_arena.ledger.store import Ledger, as_model, timestamp
from rc_arena.records import Budget, Draw, KnownSite, kind_of
from rc_core.errors import UserError
from rc_core.records import (
    REPORT_FIELDS,
    Afterthought,
    Assignment,
    Attempt,
    Closure,
    PreferenceChange,
    Report,
    Retraction,
    Score,
    Strike,
    Task,
    UnsafeMark,
)
from rc_ranking import Kind

# Bounds a claim's work while no fit has succeeded.
MAX_UNSEEN_RESULTS = 1000

_Report = TypeVar('_Report', bound=Report)

REPORT_TABLES: dict[type, str] = {
    Attempt: 'attempts',
    UnsafeMark: 'unsafe_marks',
    Retraction: 'retractions',
    Score: 'scores',
    Closure: 'closures',
    PreferenceChange: 'preference_changes',
    Strike: 'strikes',
}
# What this module writes, which the sites give back to a restored ledger. Any other table is
# carried over by a restore without being named anywhere.
TRIAL_TABLES = {
    *('pools', 'assignments', 'sides', 'expiries', 'excuses', 'clock_readings'),
    *REPORT_TABLES.values(),
}


def read_seal_key(ledger: Ledger) -> bytes:
    return bytes.fromhex(ledger.value('select key from seal_keys where seq = 1'))


def add_draw(ledger: Ledger, draw: Draw) -> None:
    assignment, task = draw.assignment, draw.assignment.task
    drawn_at = draw.drawn_at or timestamp(clock.now())
    with ledger.transaction():
        trial = {
            'recorded_at': drawn_at,
            **assignment.model_dump(include={'id', 'operator', 'supervised'}),
            **task.model_dump(exclude={'card'}),
            **draw.site.model_dump(exclude={'name', 'supervises', 'no_hands'}),
            **draw.budget.model_dump(),
            'site': draw.site.name,
            'scripted': draw.scripted,
            'pool': pool_number(ledger, draw.pool),
            'matchmaking': draw.matchmaking,
            'card_version': task.card.version if task.card else None,
            'campaign': draw.campaign,
            'block': draw.block,
            'ordered_for': draw.ordered_for,
            'question': draw.question,
        }
        ledger.append('assignments', trial)
        for side in assignment.sides:
            policy = draw.policy(side)
            row = {
                'recorded_at': drawn_at,
                'assignment_id': assignment.id,
                'side': side,
                'policy': policy,
                'ticket': assignment.ticket(side),
                'newcomer': None if draw.newcomers is None else policy in draw.newcomers,
            }
            ledger.append('sides', row)


def pool_number(ledger: Ledger, labels: Iterable[str]) -> int:
    """Return the number of this set of policies, which is entered if it is new."""
    members = json.dumps(sorted(labels))
    if not ledger.rows('pools', policies=members):
        ledger.append('pools', {'policies': members})
    return int(ledger.rows('pools', policies=members)[0]['seq'])


def read_draw(ledger: Ledger, assignment_id: str) -> Draw:
    rows = ledger.rows('assignments', id=assignment_id)
    if not rows:
        raise NotFoundError('the ledger has no such assignment')
    row = rows[0]
    card = read_card(ledger, row['card_version']) if row['card_version'] else None
    sides = ledger.rows('sides', assignment_id=assignment_id)
    parts = {
        'task': as_model(Task, row | {'card': card}),
        'tickets': [side['ticket'] for side in sides],
        **{field: _read(ledger, kind, assignment_id) for kind, field in REPORT_FIELDS.items()},
    }
    newcomers = tuple(side['policy'] for side in sides if side['newcomer'])
    return Draw(
        assignment=as_model(Assignment, row | parts),
        site=as_model(KnownSite, row | {'name': row['site']}),
        policies=tuple(side['policy'] for side in sides),
        scripted=bool(row['scripted']),
        budget=as_model(Budget, row),
        pool=tuple(json.loads(ledger.rows('pools', seq=row['pool'])[0]['policies'])),
        matchmaking=row['matchmaking'],
        campaign=row['campaign'],
        block=row['block'],
        ordered_for=row['ordered_for'],
        newcomers=None if sides[0]['newcomer'] is None else newcomers,
        question=row['question'],
        drawn_at=row['recorded_at'],
    )


def _read(ledger: Ledger, kind: type[_Report], assignment_id: str) -> list[_Report]:
    rows = ledger.rows(REPORT_TABLES[kind], assignment_id=assignment_id)
    return [as_model(kind, row) for row in rows]


def read_set_ups(ledger: Ledger) -> dict[str, tuple[float, str]]:
    """Return each trial's timeout in seconds and its start pose as JSON. A v1 trial has neither."""
    rows = ledger.execute('select id, timeout, home from assignments where timeout')
    return {trial: (timeout, home) for trial, timeout, home in rows}


def read_open_draws(ledger: Ledger) -> list[Draw]:
    ids = ledger.execute("select id from states where state = 'open' order by seq").fetchall()
    return [read_draw(ledger, assignment_id) for (assignment_id,) in ids]


def read_state(ledger: Ledger, assignment_id: str) -> str | None:
    """Return 'open', 'expired' or the trial's outcome; or None if there is no such trial."""
    state: str | None = ledger.value('select state from states where id = :id', id=assignment_id)
    return state


def find_trial(ledger: Ledger, prefix: str) -> str:
    """Return the id of the one trial that starts so."""
    if not re.fullmatch(r'[0-9a-f]{6,32}', prefix):
        raise UserError(f"{prefix!r} is not a pair's id, or the first 6 or more characters of one")
    rows = ledger.query('select id from assignments where id glob :start', start=f'{prefix}*')
    if len(rows) != 1:
        raise UserError(f'{len(rows) or "no"} pairs have an id that starts with {prefix}')
    return str(rows[0]['id'])


def require_own(ledger: Ledger, assignment_id: str, site: str | None) -> None:
    """Refuse another site's trial. `site` is that of the caller's token, or None in one lab."""
    owner = ledger.value('select site from assignments where id = :id', id=assignment_id)
    if owner and site not in (None, owner):
        raise ForbiddenError("that assignment is another site's")


def add_report(ledger: Ledger, report: Report, reports_before: int = 0) -> Draw:
    """Append a site's report unless it is there already, and return its trial after it."""
    draw = read_draw(ledger, report.assignment_id)
    closure = read_closure(ledger, report.assignment_id)
    afterthoughts = read_afterthoughts(ledger, report.assignment_id) if closure else []
    held = [*draw.assignment.reports, *filter(None, [closure]), *afterthoughts]
    if report in held:
        return draw
    if closure and not isinstance(report, Afterthought):
        raise ConflictError('the trial is closed, and this report was not part of it')
    # After a restore. Taken out of turn, it could shut the earlier ones out for good.
    if len(held) < reports_before:
        raise ConflictError('the ledger lacks earlier reports of this trial')
    if isinstance(report, Attempt) and trial_of_attempt(ledger, report.id):
        raise ConflictError('the ledger has a different attempt with this id')
    try:
        if closure and isinstance(report, Afterthought):
            draw.assignment.check_afterthought(report, closure, afterthoughts)
        else:
            draw.assignment.check(report)
    except UserError as error:
        raise ConflictError(str(error)) from None
    ledger.append(REPORT_TABLES[type(report)], report.model_dump(mode='json'))
    return read_draw(ledger, report.assignment_id)


def read_closure(ledger: Ledger, assignment_id: str) -> Closure | None:
    return next(iter(_read(ledger, Closure, assignment_id)), None)


def read_afterthoughts(ledger: Ledger, assignment_id: str) -> list[Afterthought]:
    return [*_read(ledger, PreferenceChange, assignment_id), *_read(ledger, Strike, assignment_id)]


def trial_of_attempt(ledger: Ledger, rollout_id: str) -> str | None:
    query = 'select assignment_id from attempts where id = :id'
    trial: str | None = ledger.value(query, id=rollout_id)
    return trial


def lacking(ledger: Ledger, site: str, reports: Mapping[str, int]) -> dict[str, int]:
    """Return those of a site's trials that are not here with so many reports."""
    counts = ' + '.join(
        f'(select count(*) from {table} where assignment_id = assignments.id)'
        for table in REPORT_TABLES.values()
    )
    rows = ledger.execute(
        f"""select assignments.id, {counts} from json_each(:ids) asked
        cross join assignments on assignments.id = asked.value where site = :site""",
        ids=list(reports),
        site=site,
    )
    held = dict(rows.fetchall())
    return {key: count for key, count in reports.items() if held.get(key, -1) < count}


def add_expiry(ledger: Ledger, assignment_id: str) -> None:
    ledger.append('expiries', {'assignment_id': assignment_id})


def read_expired(ledger: Ledger) -> dict[str, str]:
    """Return the id of each site's newest trial that has expired and is not closed."""
    query = "select site, id from states where state = 'expired' order by seq"
    return dict(ledger.execute(query).fetchall())


def add_excuses(ledger: Ledger, assignment_ids: Iterable[str], reason: str) -> None:
    """Note that these trials met an outage, so that dropping them is not held against a site."""
    for assignment_id in assignment_ids:
        if not ledger.rows('excuses', assignment_id=assignment_id):
            ledger.append('excuses', {'assignment_id': assignment_id, 'reason': reason})


def add_clock_reading(ledger: Ledger) -> None:
    ledger.append('clock_readings', {'closure': ledger.newest('closures')})


def read_latest_time(ledger: Ledger) -> datetime:
    """Return the later of the clock's last two readings. A wrong one is thus soon forgotten."""
    latest = ledger.value(
        """select max(recorded_at) from (
            select 0 as seq, recorded_at from seal_keys
            union all select seq, recorded_at from clock_readings order by seq desc limit 2)"""
    )
    return datetime.fromisoformat(latest)


def meetings_after(
    ledger: Ledger, closure: int, embodiment: str, kind: Kind
) -> list[tuple[str, ...]]:
    """Return who met whom on one board, in the trials completed after the numbered closure."""
    rows = ledger.execute(
        """select group_concat(policy, ' '), practice or supervised, simulated, scripted
        from closures cross join assignments on id = closures.assignment_id
        cross join sides on sides.assignment_id = id
        where closures.seq > :after and outcome = 'complete' and embodiment = :embodiment
            and card_version is null
        group by closures.seq""",
        after=max(closure, ledger.newest('closures') - MAX_UNSEEN_RESULTS),
        embodiment=embodiment,
    )
    return [tuple(policies.split()) for policies, *marks in rows if kind_of(*marks) == kind]
