"""Remembers what operators were told, apart from every journal, and holds the ledger to it."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from rc_arena.results.tracks import read_results

_RECORDS = {
    'scores': 'select assignment_id, side, revision, progress from scores',
    'closures': 'select assignment_id, outcome, preference from closures',
}


def query(path: Path, sql: str) -> list[Any]:
    with closing(sqlite3.connect(f'{path.as_uri()}?mode=ro', uri=True)) as db:
        return db.execute(sql).fetchall()


class Oracle:
    def __init__(self) -> None:
        # A site may die between writing a record and confirming it.
        self.entered: defaultdict[str, set[tuple[Any, ...]]] = defaultdict(set)
        self.confirmed: defaultdict[str, set[tuple[Any, ...]]] = defaultdict(set)
        self.runs: dict[tuple[str, str], list[list[float]]] = {}
        self.unwritable: Counter[str] = Counter()
        self.scores_by: Counter[str] = Counter()
        self.settled: set[str] = set()
        self.errors: list[str] = []

    def hear(self, actor: str, news: list[Any]) -> None:
        match news:
            case ['entered', table, record]:
                self.entered[table].add(tuple(record))
            case ['confirmed', table, record]:
                self.confirmed[table].add(tuple(record))
                self.scores_by[actor] += table == 'scores'
            case ['ran', pair, side, rows]:
                self.runs[pair, side] = rows
            case ['unwritable']:
                self.unwritable[actor] += 1
            case ['settled']:
                self.settled.add(actor)
            case _:
                self.errors.append(f'{actor}: {news}')

    def breaches(
        self, ledger: Path, journals: Sequence[Path], policies: Sequence[str], spared: str
    ) -> dict[str, list[Any]]:
        """A policy's signature is its place in `policies`. No fault was aimed at `spared`."""
        held = {table: query(ledger, sql) for table, sql in _RECORDS.items()}
        scores = Counter(progress for *_, progress in held['scores'])
        sides = query(ledger, 'select assignment_id, side, policy from sides')
        drawn = {(pair, side): policy for pair, side, policy in sides}
        blamed = query(
            ledger, "select assignment_id, side from attempts where ending = 'policy_fault'"
        )
        complete = sum(outcome == 'complete' for _, outcome, _ in held['closures'])
        return {
            'confirmed scores lost': list(self.confirmed['scores'] - set(held['scores'])),
            'scores doubled': [progress for progress, count in scores.items() if count > 1],
            'scores that nobody entered': list(set(held['scores']) - self.entered['scores']),
            'confirmed closures lost': list(self.confirmed['closures'] - set(held['closures'])),
            'assignments not in exactly one state': list(_unsettled(ledger, journals)),
            'complete trials not ranked once': [complete] * (len(read_results(ledger)) != complete),
            'sides put down to the wrong policy': [
                run
                for run, rows in self.runs.items()
                if {policies[round(row[0])] for row in rows} != {drawn.get(run)}
            ],
            'sides with a step replayed or skipped': [
                run
                for run, rows in self.runs.items()
                if [row[1] for row in rows] != list(range(len(rows)))
            ],
            'faults laid on the policy that had none': [
                run for run in blamed if drawn[run] == spared
            ],
            'sites paused': query(ledger, 'select site, reason from pauses'),
            'errors and unplanned exits': self.errors,
        }


def _unsettled(ledger: Path, journals: Sequence[Path]) -> Iterator[tuple[str, set[str], str]]:
    """Each has ended as its site says. One that never reached its site must have expired."""
    at_sites = {
        pair: outcome
        for journal in journals
        for pair, outcome in query(journal, 'select id, outcome from assignments')
    }
    states = defaultdict(list)
    for pair, state in query(ledger, 'select id, state from states'):
        states[pair].append(state)
    for pair in at_sites.keys() | states.keys():
        if states[pair] != [due := at_sites.get(pair, 'expired')]:
            yield pair, set(states[pair]), due
