"""Puts each policy's report together, for one board."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

from rc_arena.ledger.reports import read_written_reports
from rc_arena.ledger.store import Ledger
from rc_arena.reports.checking import Checker, Draft
from rc_arena.reports.evidence import meetings_by_policy
from rc_arena.reports.findings import findings
from rc_ranking import Board


class Written(NamedTuple):
    """Holds a language model's stored report on one policy, before it is checked again."""

    model: str
    date: str
    pairs: int  # that the policy had by then
    drafts: tuple[Draft, ...]
    dropped: int


# By embodiment, kind and policy.
Writings = Mapping[tuple[str | None, str, str], Written]


def read_writings(ledger: Ledger) -> Writings:
    """Return the newest of each policy."""
    writings = {}
    for date, report in read_written_reports(ledger):
        drafts = tuple(map(Draft.model_validate, report.claims))
        written = Written(report.model, date, report.pairs, drafts, report.dropped)
        writings[report.embodiment, report.kind, report.policy] = written
    return writings


def reports_of(
    board: Board, evaluations: Iterable[Mapping[str, Any]], writings: Writings
) -> Iterator[dict[str, Any]]:
    """In the board's order, from the evaluations that count."""
    meetings = meetings_by_policy(evaluations)
    for rating in board.ratings:
        policy, model = rating.policy, None
        claims = findings(meetings[policy], rating.beats)
        if written := writings.get((board.embodiment, board.kind, policy)):
            checker = Checker(policy, meetings[policy], list(meetings))
            held = [draft for draft in written.drafts if checker.objection(draft) is None]
            claims += [checker.claim(draft, written.model) for draft in held]
            dropped = written.dropped + len(written.drafts) - len(held)
            model = {'name': written.model, 'date': written.date, 'dropped_claims': dropped}
        yield {'policy': policy, 'model': model, 'claims': list(map(asdict, claims))}
