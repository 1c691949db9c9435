"""Stores the site's record of every trial, and its outbox."""

import json
import secrets
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, get_args

from filelock import FileLock, Timeout
from sqlite_utils import Database, Migrations

from rc_core.errors import UserError
from rc_core.models import Model
from rc_core.records import (
    REPORT_FIELDS,
    Afterthought,
    Assignment,
    Attempt,
    Closure,
    Outcome,
    Report,
    Site,
    Strike,
    Task,
)
from rc_core.storage import FileFormat, flocked
from rc_trial_manager.rollout import RolloutInProgress

FILE_NAME = 'journal.db'
RECENT_TASKS = 12

migrations = Migrations('site journal')

JOURNAL_FORMAT = FileFormat(
    migrations,
    remedy='Stop the site, move that file away, and start the site again. The arena keeps what '
    'was delivered, and gives an open trial back. Results that were still waiting are lost',
)


@migrations()
def v1(db: Database) -> None:
    for statement in (
        'create table identity (journal_id text not null)',
        'create table operators (name text primary key collate nocase, pseudonym text not null)',
        """create table assignments (
            id text primary key, site text not null, assignment text not null,
            rollout text, outcome text)""",
        'create index open_assignments on assignments (outcome)',
        """create table reports (
            number integer primary key, assignment_id text not null references assignments,
            kind text not null, report text not null, delivered integer not null default 0)""",
        'create index reports_by_assignment on reports (assignment_id)',
        'create index outbox on reports (number) where not delivered',
    ):
        db.execute(statement)
    db.table('identity').insert({'journal_id': secrets.token_hex(16)})


@migrations()
def v2(db: Database) -> None:
    """Give each trial a list of tickets, one for each side, and room for a late Stop.

    `site_home` is the site's start pose at the draw, which tells what the task itself asked for.
    `named` is set once the arena may have named the trial's policies. `place` is that of its task
    among the recent ones. `identity` also keeps the operator's last answers.
    """
    db.execute("alter table assignments add column site_home text not null default '{}'")
    db.execute('alter table assignments add column late_stop text')
    db.execute('alter table assignments add column named integer not null default 0')
    db.execute('update assignments set named = outcome is not null')
    db.execute('alter table assignments add column place integer')
    db.execute('create index places on assignments (place) where place is not null')
    db.execute("alter table identity add column operator text not null default ''")
    db.execute('alter table identity add column most_sides integer not null default 0')
    rows = db.execute('select id, assignment from assignments order by rowid').fetchall()
    for key, stored in rows:
        drawn = json.loads(stored)
        tickets = drawn.pop('ticket_a'), drawn.pop('ticket_b')
        drawn['tickets'] = [ticket for ticket in tickets if ticket]
        db.execute('update assignments set assignment = ? where id = ?', [json.dumps(drawn), key])
        if not drawn['task'].get('card'):
            _give_place(db, key, drawn['task']['instruction'])


def _give_place(db: Database, assignment_id: str, instruction: str) -> None:
    """Keep a task in its place among the recent ones. A new one ousts the longest unused."""
    rows = db.execute("""select json_extract(assignment, '$.task.instruction'), place
        from assignments indexed by places where place is not null order by rowid""")
    places: dict[str, int] = dict(rows.fetchall())
    spare = len(places) if len(places) < RECENT_TASKS else next(iter(places.values()))
    place = places.get(instruction, spare)
    db.execute('update assignments set place = null where place = ?', [place])
    db.execute('update assignments set place = ? where id = ?', [place, assignment_id])


class Seal(Model):
    """Holds the draw, which only the arena can read. It goes only to a ledger that has lost it."""

    assignment_id: str
    seal: str


Upload = Seal | Report

_KINDS: dict[str, type[Upload]] = {kind.__name__.lower(): kind for kind in get_args(Upload)}


class OperatorChoices(NamedTuple):
    """Holds what the operator last gave with a claim, so that it need not be asked again."""

    name: str
    most_sides: int


@dataclass(frozen=True)
class OpenTrial:
    """Holds all that a restarted site needs to go on with its trial."""

    site: Site  # as it was when the trial was drawn
    assignment: Assignment
    rollout: RolloutInProgress | None
    late_stop: Attempt | None  # which ended just before a Stop that is not yet explained


@dataclass(frozen=True)
class SubmittedTrial:
    """Holds a complete trial, with what was put right after it was submitted."""

    assignment: Assignment
    closure: Closure
    afterthoughts: tuple[Afterthought, ...]


class Journal:
    """Reads and writes one site's journal. Each write is on the disk when it returns."""

    def __init__(self, folder: Path, site_home: Mapping[str, float] | None = None) -> None:
        self._site_home = json.dumps(dict(site_home or {}))
        path = folder / FILE_NAME
        with JOURNAL_FORMAT.explaining(path, 'open'), ExitStack() as stack:
            folder.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(folder / 'journal.lock').acquire(blocking=False))
                JOURNAL_FORMAT.create_if_absent(path)
                stack.enter_context(flocked(path))
            except (Timeout, BlockingIOError):
                raise UserError(
                    f'another site is already running on the journal in {folder}'
                ) from None
            self._db = stack.enter_context(closing(JOURNAL_FORMAT.open_for_writing(path)))
            # SQLite's own check cannot see damage within a long text, such as a seal.
            if self._db.table('reports').count_where('not json_valid(report)'):
                raise JOURNAL_FORMAT.damaged(path)
            self.id: str = next(self._db.table('identity').rows)['journal_id']
            self._resources = stack.pop_all()

    def close(self) -> None:
        self._resources.close()

    def pseudonym(self, operator: str) -> str:
        """Random, since a hash of a name could be guessed. Only this file ties the two."""
        row = {'name': ' '.join(operator.split()), 'pseudonym': f'operator-{secrets.token_hex(4)}'}
        operators = self._db.table('operators').insert(row, ignore=True)
        return str(next(operators.rows_where('name = ?', [row['name']]))['pseudonym'])

    def operator_choices(self) -> OperatorChoices:
        row = self._db.execute('select operator, most_sides from identity').fetchone()
        return OperatorChoices(*row)

    def save_operator_choices(self, choices: OperatorChoices) -> None:
        with self._db.atomic():
            self._db.execute('update identity set operator = ?, most_sides = ?', choices)

    def recent_tasks(self) -> list[Task]:
        """Return the open track's recent tasks, each instruction once and in its own place.

        One that started from the site's pose has none of its own, and so follows the config.
        """
        tasks = []
        for row in self._db.table('assignments').rows_where('place is not null', order_by='place'):
            task = Assignment.model_validate_json(row['assignment']).task
            if task.home == json.loads(row['site_home']):
                task = task.model_copy(update={'home': {}})
            tasks.append(task)
        return tasks

    def knows(self, assignment_id: str) -> bool:
        return bool(self._db.table('assignments').count_where('id = ?', [assignment_id]))

    def begin(self, site: Site, assignment: Assignment, seal: str) -> None:
        drawn = assignment.model_dump_json(exclude=set(REPORT_FIELDS.values()))
        row = {'id': assignment.id, 'site': site.model_dump_json(), 'assignment': drawn}
        with self._db.atomic():
            self._db.table('assignments').insert(row | {'site_home': self._site_home})
            if not assignment.task.card:
                _give_place(self._db, assignment.id, assignment.task.instruction)
            self._append(Seal(assignment_id=assignment.id, seal=seal), delivered=True)
            for report in assignment.in_order():
                self._append(report, delivered=True)

    def open_trial(self) -> OpenTrial | None:
        row = next(self._db.table('assignments').rows_where('outcome is null'), None)
        if row is None:
            return None
        drawn = Assignment.model_validate_json(row['assignment'])
        assignment = drawn.with_reports(*self._reports(drawn.id))
        return OpenTrial(
            Site.model_validate_json(row['site']),
            assignment,
            RolloutInProgress.model_validate_json(row['rollout']) if row['rollout'] else None,
            assignment.attempt(row['late_stop']) if row['late_stop'] else None,
        )

    def last_submitted(self) -> SubmittedTrial | None:
        """Return the newest trial, if it is complete and is not known to have been named."""
        row = next(self._db.table('assignments').rows_where(order_by='rowid desc', limit=1), None)
        if row is None or row['outcome'] != Outcome.COMPLETE or row['named']:
            return None
        reports = self._reports(row['id'])
        return SubmittedTrial(
            Assignment.model_validate_json(row['assignment']).with_reports(*reports),
            next(report for report in reports if isinstance(report, Closure)),
            tuple(report for report in reports if isinstance(report, Afterthought)),
        )

    def mark_named(self, assignment_id: str) -> None:
        self._db.table('assignments').update(assignment_id, {'named': 1})

    def save_rollout(self, assignment_id: str, rollout: RolloutInProgress) -> None:
        self._db.table('assignments').update(assignment_id, {'rollout': rollout.model_dump_json()})

    def save_late_stop(self, assignment_id: str, rollout_id: str | None) -> None:
        self._db.table('assignments').update(assignment_id, {'late_stop': rollout_id})

    def record(self, report: Report) -> None:
        """Add a report to the outbox. An attempt or a closure ends the rollout in progress."""
        outcome = report.outcome if isinstance(report, Closure) else None
        if isinstance(report, Strike):
            outcome = Outcome.VOID
        with self._db.atomic():
            self._append(report, delivered=False)
            if isinstance(report, Attempt) or outcome:
                self._db.table('assignments').update(
                    report.assignment_id, {'rollout': None, 'outcome': outcome and outcome.value}
                )

    def next_upload(self, skip: Collection[str]) -> tuple[int, Upload] | None:
        """Return the oldest undelivered report whose assignment is not among those to skip."""
        for row in self._db.query('select * from reports where not delivered order by number'):
            if row['assignment_id'] not in skip:
                return row['number'], _KINDS[row['kind']].model_validate_json(row['report'])
        return None

    def reports_before(self, number: int, assignment_id: str) -> int:
        return self._db.table('reports').count_where(
            "assignment_id = ? and number < ? and kind != 'seal'", [assignment_id, number]
        )

    def waiting_kinds(self, assignment_id: str) -> set[type[Upload]]:
        """Return the kinds of upload that a trial has in the outbox."""
        waiting = 'select kind from reports where assignment_id = ? and not delivered'
        return {_KINDS[kind] for (kind,) in self._db.execute(waiting, [assignment_id])}

    def mark_delivered(self, number: int) -> None:
        self._db.table('reports').update(number, {'delivered': 1})

    def holdings(self, after: str, limit: int) -> dict[str, int]:
        """Count the reports that the arena has acknowledged, for a page of assignments by id."""
        rows = self._db.execute(
            """select assignment_id, sum(delivered and kind != 'seal') from reports
            where assignment_id > ? group by assignment_id order by assignment_id limit ?""",
            [after, limit],
        )
        return dict(rows.fetchall())

    def send_again(self, assignment_ids: Iterable[str]) -> None:
        with self._db.atomic():
            for each in assignment_ids:
                self._db.execute('update reports set delivered = 0 where assignment_id = ?', [each])

    def uploads_waiting(self) -> int:
        return self._db.table('reports').count_where('not delivered')

    def trials_completed(self) -> int:
        return self._db.table('assignments').count_where("outcome = 'complete'")

    def _reports(self, assignment_id: str) -> list[Report]:
        rows = self._db.table('reports').rows_where('assignment_id = ?', [assignment_id], 'number')
        uploads = (_KINDS[row['kind']].model_validate_json(row['report']) for row in rows)
        return [upload for upload in uploads if not isinstance(upload, Seal)]

    def _append(self, upload: Upload, *, delivered: bool) -> None:
        self._db.table('reports').insert(
            {
                'assignment_id': upload.assignment_id,
                'kind': type(upload).__name__.lower(),
                'report': upload.model_dump_json(),
                'delivered': delivered,
            }
        )
