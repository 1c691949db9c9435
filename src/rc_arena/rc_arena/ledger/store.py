"""Appends to the ledger, and looks up single assignments. Blocking; for one thread at a time."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from sqlite_utils import Database

from rc_arena.errors import ConflictError, ForbiddenError, NotFoundError
from rc_arena.records import Budget, Draw, Entry, KnownSite, NoteRecord, RolloutRecord, kind_of
from rc_core.cards import Card
from rc_core.errors import UserError
from rc_core.models import M
from rc_core.records import Assignment, Attempt, Closure, Report, Score, Task, UnsafeMark
from rc_ranking import Kind

# Bounds a claim's work while no fit has succeeded.
MAX_UNSEEN_RESULTS = 1000
MAX_POLICIES_OF_AN_ORGANISATION = 1000

_JSON_COLUMNS = {'cameras', 'conditions', 'conditions_met', 'limits', 'clamps', 'scene_difference'}
_REPORT_TABLES = {
    Attempt: 'attempts',
    UnsafeMark: 'unsafe_marks',
    Score: 'scores',
    Closure: 'closures',
}


class Ledger:
    """Appends rows to an open ledger, and looks them up."""

    def __init__(self, db: Database) -> None:
        self.db = db

    def append(self, table: str, row: Mapping[str, object]) -> None:
        """Not `Table.insert`, which reads the schema for every row."""
        values = [json.dumps(v) if key in _JSON_COLUMNS else v for key, v in row.items()]
        marks = ', '.join('?' * len(row))
        self.db.execute(f'insert into {table} ({", ".join(row)}) values ({marks})', values)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Takes the write lock first: one that has read could not wait for another writer."""
        self.db.execute('begin immediate')
        with self.db.conn:
            yield

    def register(self, entry: Entry) -> None:
        """Enter a policy on its first offer. Its marks hold for all of its results."""
        identity = entry.model_dump(include={'name', 'revision', 'embodiment'})
        marks = entry.model_dump(include={'agent', 'scripted', 'tuned_on'})
        known = self.rows('policies', **identity)
        policies = self.db.table('policies')
        owner = {'name': entry.name, 'owner': entry.organisation}
        if policies.count_where('name = :name collate nocase and organisation != :owner', owner):
            raise ForbiddenError('an offered name belongs to another organisation')
        if not known:
            count = policies.count_where('organisation = :owner', owner)
            if entry.organisation and count >= MAX_POLICIES_OF_AN_ORGANISATION:
                raise ConflictError(f'an organisation may enter {count} policies at most')
            # The ranking takes such names for one policy, on whichever robot.
            alike = 'name = :name collate nocase and revision = :revision collate nocase'
            if policies.count_where(
                f'{alike} and (name, revision) != (:name, :revision)', identity
            ):
                raise ConflictError('the ledger has an offered name in other letter case: use that')
            self.append(
                'policies',
                identity | marks | entry.model_dump(include={'organisation', 'open_source'}),
            )
        elif any(known[0][mark] != value for mark, value in marks.items()):
            raise ConflictError(
                'the ledger has an offered name with other values of agent, scripted or tuned_on: '
                'offer the same, or choose a new name or revision'
            )

    def add_card(self, card: Card) -> None:
        if not self.rows('cards', version=card.version):
            self.append('cards', {'version': card.version, 'card': card.model_dump_json()})

    def card(self, version: str) -> Card:
        return Card.model_validate_json(self.rows('cards', version=version)[0]['card'])

    def assign(
        self,
        draw: Draw,
        pool: Iterable[str],
        matchmaking: str,
        *,
        campaign: str | None = None,
        block: int | None = None,
        ordered_for: str | None = None,
    ) -> None:
        task = draw.assignment.task
        self.append(
            'assignments',
            {
                **draw.assignment.model_dump(include={'id', 'operator', 'supervised'}),
                **task.model_dump(exclude={'card'}),
                **draw.site.model_dump(exclude={'name', 'supervises'}),
                **draw.budget.model_dump(),
                'site': draw.site.name,
                **dict(zip(('policy_a', 'policy_b'), (*draw.policies, ''), strict=False)),
                **dict(zip(('ticket_a', 'ticket_b'), (*draw.assignment.tickets, ''), strict=False)),
                'scripted': draw.scripted,
                'pool': self.pool(pool),
                'matchmaking': matchmaking,
                'card_version': task.card.version if task.card else None,
                'campaign': campaign,
                'block': block,
                'ordered_for': ordered_for,
            },
        )

    def pool(self, labels: Iterable[str]) -> int:
        """The number of this set of policies, which is entered if it is new."""
        members = json.dumps(sorted(labels))
        if not self.rows('pools', policies=members):
            self.append('pools', {'policies': members})
        return int(self.rows('pools', policies=members)[0]['seq'])

    def require_own(self, assignment_id: str, site: str | None) -> None:
        """`site` is the one that the caller's token serves, or None in a single lab."""
        row = self.db.execute(
            'select site from assignments where id = ?', [assignment_id]
        ).fetchone()
        if row and site not in (None, row[0]):
            raise ForbiddenError("that assignment is another site's")

    def lacking(self, site: str, reports: Mapping[str, int]) -> dict[str, int]:
        """Those of a site's assignments that are not here with so many reports."""
        counts = ' + '.join(
            f'(select count(*) from {table} where assignment_id = assignments.id)'
            for table in _REPORT_TABLES.values()
        )
        held = dict(
            self.db.execute(
                f"""select assignments.id, {counts} from json_each(?) asked
                cross join assignments on assignments.id = asked.value where site = ?""",
                [json.dumps(list(reports)), site],
            ).fetchall()
        )
        return {key: count for key, count in reports.items() if held.get(key, -1) < count}

    def report(self, report: Report, reports_before: int = 0) -> Draw:
        """Append a site's report unless it is there already, and return its assignment after it."""
        draw = self.draw(report.assignment_id)
        closure = self.closure(report.assignment_id)
        if report in (*draw.assignment.reports, closure):
            return draw
        if closure:
            raise ConflictError('the pair is closed, and this report was not part of it')
        # After a restore. Taken out of turn, it could shut the earlier ones out for good.
        if len(draw.assignment.reports) < reports_before:
            raise ConflictError('the ledger lacks earlier reports of this trial')
        if isinstance(report, Attempt) and self.rows('attempts', id=report.id):
            raise ConflictError('the ledger has a different attempt with this id')
        try:
            draw.assignment.check(report)
        except UserError as error:
            raise ConflictError(str(error)) from None
        self.append(_REPORT_TABLES[type(report)], report.model_dump(mode='json'))
        return self.draw(report.assignment_id)

    def record(self, record: RolloutRecord | NoteRecord) -> None:
        if isinstance(record, NoteRecord):
            self.append('notes', asdict(record))
        else:
            self.append('rollouts', asdict(record) | {'cause': record.cause.value})

    def find(self, prefix: str) -> str:
        """The id of the one pair that starts so."""
        if not re.fullmatch(r'[0-9a-f]{6,32}', prefix):
            raise UserError(
                f"{prefix!r} is not a pair's id, or the first 6 or more characters of one"
            )
        rows = self.db.execute(
            'select id from assignments where id glob ?', [f'{prefix}*']
        ).fetchall()
        if len(rows) != 1:
            raise UserError(f'{len(rows) or "no"} pairs have an id that starts with {prefix}')
        return str(rows[0][0])

    def draw(self, assignment_id: str) -> Draw:
        rows = self.rows('assignments', id=assignment_id)
        if not rows:
            raise NotFoundError('the ledger has no such assignment')
        row = rows[0]
        attempts = self.rows('attempts', assignment_id=assignment_id)
        marks = self.rows('unsafe_marks', assignment_id=assignment_id)
        scores = self.rows('scores', assignment_id=assignment_id)
        parts = {
            'tickets': tuple(filter(None, (row['ticket_a'], row['ticket_b']))),
            'task': _read(
                Task, row | {'card': row['card_version'] and self.card(row['card_version'])}
            ),
            # A v1 ledger that is only read has no column for the height.
            'attempts': [_read(Attempt, {'surface_height': None} | each) for each in attempts],
            'marks': [_read(UnsafeMark, mark) for mark in marks],
            'scores': [_read(Score, score) for score in scores],
        }
        return Draw(
            assignment=_read(Assignment, row | parts),
            site=_read(KnownSite, row | {'name': row['site'], 'supervises': False}),
            policies=tuple(filter(None, (row['policy_a'], row['policy_b']))),
            scripted=bool(row['scripted']),
            budget=_read(Budget, row),
        )

    def closure(self, assignment_id: str) -> Closure | None:
        rows = self.rows('closures', assignment_id=assignment_id)
        return _read(Closure, rows[0]) if rows else None

    def drawn_at(self, assignment_id: str) -> str:
        return str(self.rows('assignments', id=assignment_id)[0]['recorded_at'])

    def open_draws(self) -> list[Draw]:
        ids = self.db.execute("select id from states where state = 'open' order by seq")
        return [self.draw(assignment_id) for (assignment_id,) in ids.fetchall()]

    def expired(self) -> dict[str, str]:
        """For each site, its newest assignment that has expired and is not closed."""
        query = "select site, id from states where state = 'expired' order by recorded_at"
        return dict(self.db.execute(query).fetchall())

    def completed_after(self, closure: int, embodiment: str, kind: Kind) -> list[tuple[str, str]]:
        """The policies of one board's pairs that were completed after the numbered closure."""
        rows = self.db.execute(
            """select policy_a, policy_b, practice or supervised, simulated, scripted
            from closures cross join assignments on id = assignment_id
            where closures.seq > ? and outcome = 'complete' and embodiment = ?
                and card_version is null""",
            (max(closure, self.newest('closures') - MAX_UNSEEN_RESULTS), embodiment),
        )
        return [(a, b) for a, b, *marks in rows if kind_of(*marks) == kind]

    def newest(self, table: str) -> int:
        return int(self.db.execute(f'select max(seq) from {table}').fetchone()[0] or 0)

    def rows(self, table: str, **equal: str) -> list[dict[str, Any]]:
        where = ' and '.join(f'{column} = :{column}' for column in equal)
        return [
            {key: json.loads(v) if key in _JSON_COLUMNS else v for key, v in row.items()}
            for row in self.db.query(f'select * from {table} where {where} order by seq', equal)
        ]


def _read(model: type[M], row: Mapping[str, object]) -> M:
    return model.model_validate({field: row[field] for field in model.model_fields})
