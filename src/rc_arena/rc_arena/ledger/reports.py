"""Enters and looks up the reports that a language model wrote on policies."""

import json
from typing import Any, NamedTuple

from rc_arena.ledger.store import Ledger


class WrittenReport(NamedTuple):
    """Holds the claims that a language model made of one policy on one board."""

    embodiment: str | None
    kind: str
    policy: str
    model: str
    pairs: int  # that the policy had by then
    claims: list[dict[str, Any]]
    dropped: int  # claims that did not hold


def add_written_report(ledger: Ledger, report: WrittenReport) -> None:
    ledger.append('reports', report._asdict())


def read_written_reports(ledger: Ledger) -> list[tuple[str, WrittenReport]]:
    """Return each policy's newest report, with the time at which it was written."""
    rows = ledger.query("""
        select recorded_at, embodiment, kind, policy, model, pairs, claims, dropped from reports
        where seq in (select max(seq) from reports group by embodiment, kind, policy)""")
    reports = []
    for row in rows:
        written_at = row.pop('recorded_at')
        row['claims'] = json.loads(row['claims'])
        reports.append((written_at, WrittenReport(**row)))
    return reports
