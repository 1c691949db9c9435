"""Appends to the ledger, and looks up single assignments. Blocking; for one thread at a time."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from sqlite_utils import Database

from rc_arena.errors import ConflictError, NotFoundError
from rc_arena.records import Budget, Draw, Entry, NoteRecord, RolloutRecord, kind_of
from rc_core.cards import Card
from rc_core.errors import UserError
from rc_core.models import M
from rc_core.records import Assignment, Attempt, Closure, Report, Score, Site, Task
from rc_ranking import Kind

# Bounds a claim's work while no fit has succeeded.
MAX_UNSEEN_RESULTS = 1000

_JSON_COLUMNS = {'cameras', 'conditions', 'conditions_met', 'limits', 'clamps', 'scene_difference'}
_REPORT_TABLES = {Attempt: 'attempts', Score: 'scores', Closure: 'closures'}


class Ledger:
    def __init__(self, db: Database) -> None:
        self.db = db

    def append(self, table: str, row: Mapping[str, object]) -> None:
        """Not `Table.insert`, which reads the schema for every row."""
        values = [json.dumps(v) if key in _JSON_COLUMNS else v for key, v in row.items()]
        marks = ', '.join('?' * len(row))
        self.db.execute(f'insert into {table} ({", ".join(row)}) values ({marks})', values)

    def register(self, entry: Entry) -> None:
        """Enter a policy on its first offer. Its marks hold for all of its results."""
        identity = entry.model_dump(include={'name', 'revision', 'embodiment'})
        marks = entry.model_dump(include={'agent', 'scripted', 'tuned_on'})
        known = self.rows('policies', **identity)
        if not known:
            # The ranking takes such names for one policy, which could then meet itself.
            alike = 'name = :name collate nocase and revision = :revision collate nocase'
            if self.db.table('policies').count_where(
                f'{alike} and embodiment = :embodiment', identity
            ):
                raise ConflictError('the ledger has an offered name in other letter case: use that')
            self.append('policies', identity | marks)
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
        campaign: str | None = None,
        block: int | None = None,
    ) -> None:
        task = draw.assignment.task
        members = json.dumps(sorted(pool))
        if not self.rows('pools', policies=members):
            self.append('pools', {'policies': members})
        self.append(
            'assignments',
            {
                **draw.assignment.model_dump(include={'id', 'ticket_a', 'ticket_b', 'operator'}),
                **task.model_dump(exclude={'card'}),
                **draw.site.model_dump(exclude={'name'}),
                **draw.budget.model_dump(),
                'site': draw.site.name,
                'policy_a': draw.policy_a,
                'policy_b': draw.policy_b,
                'scripted': draw.scripted,
                'pool': self.rows('pools', policies=members)[0]['seq'],
                'matchmaking': matchmaking,
                'card_version': task.card.version if task.card else None,
                'campaign': campaign,
                'block': block,
            },
        )

    def report(self, report: Report) -> Draw:
        """Append a site's report unless it is there already, and return its assignment after it."""
        draw = self.draw(report.assignment_id)
        closure = self.closure(report.assignment_id)
        if report in (*draw.assignment.attempts, *draw.assignment.scores, closure):
            return draw
        if closure:
            raise ConflictError('the pair is closed, and this report was not part of it')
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
        scores = self.rows('scores', assignment_id=assignment_id)
        parts = {
            'task': _read(
                Task, row | {'card': row['card_version'] and self.card(row['card_version'])}
            ),
            'attempts': [_read(Attempt, attempt) for attempt in attempts],
            'scores': [_read(Score, score) for score in scores],
        }
        return Draw(
            assignment=_read(Assignment, row | parts),
            site=_read(Site, row | {'name': row['site']}),
            policy_a=row['policy_a'],
            policy_b=row['policy_b'],
            scripted=bool(row['scripted']),
            budget=_read(Budget, row),
        )

    def closure(self, assignment_id: str) -> Closure | None:
        rows = self.rows('closures', assignment_id=assignment_id)
        return _read(Closure, rows[0]) if rows else None

    def open_draws(self) -> list[Draw]:
        ids = self.db.execute(
            'select id from assignments except select assignment_id from closures'
        )
        return [self.draw(assignment_id) for (assignment_id,) in ids.fetchall()]

    def completed_after(self, closure: int, embodiment: str, kind: Kind) -> list[tuple[str, str]]:
        """The policies of one board's pairs that were completed after the numbered closure."""
        rows = self.db.execute(
            """select policy_a, policy_b, practice, simulated, scripted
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
