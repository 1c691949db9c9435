"""Puts each policy's report together, for one board."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

from rc_arena.ledger.reports import read_exclusion_times, read_written_reports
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
    withdrawn: bool  # the model may have read a trial that has since been excluded


# By embodiment, kind and policy.
Writings = Mapping[tuple[str | None, str, str], Written]


def read_writings(ledger: Ledger) -> Writings:
    """Return the newest of each policy."""
    excluded: dict[tuple[str | None, str], list[tuple[str, str]]] = defaultdict(list)
    for embodiment, policy, drawn_at, excluded_at in read_exclusion_times(ledger):
        excluded[embodiment, policy].append((drawn_at, excluded_at))
    writings = {}
    for date, report in read_written_reports(ledger):
        drafts = tuple(map(Draft.model_validate, report.claims))
        spans = excluded[report.embodiment, report.policy]
        withdrawn = any(drawn_at <= date <= excluded_at for drawn_at, excluded_at in spans)
        written = Written(report.model, date, report.pairs, drafts, report.dropped, withdrawn)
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
            model['withdrawn'] = False
        report = {'policy': policy, 'model': model, 'claims': list(map(asdict, claims))}
        yield without_model_claims(report) if written and written.withdrawn else report


def without_model_claims(report: dict[str, Any]) -> dict[str, Any]:
    """Withdraw all that the model wrote: any claim may quote a trial that it does not cite."""
    claims = [claim for claim in report['claims'] if not claim['written_by']]
    return report | {'model': report['model'] | {'withdrawn': True}, 'claims': claims}
