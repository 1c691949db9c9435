"""Takes excluded trials' words and videos out of a finished snapshot, which needs no fit.

Every document that can hold an operator's words must be dealt with here.
"""

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from rc_arena.ledger.public_snapshot import Draft, changing
from rc_arena.published.evaluations import WITHDRAWN_TEXTS, withdrawn
from rc_arena.published.names import policy_slug
from rc_arena.records import Document
from rc_arena.reports.assembly import without_model_claims
from rc_arena.summary.assembly import WITHOUT_WORDS
from rc_arena.web.downloads import ENCODING, RESULTS_FILE


def take_down(snapshot: Path, trials: Collection[str]) -> None:
    """Changes a snapshot that is not being served yet. Its numbers stay as they are."""
    if not trials:
        return
    with changing(snapshot) as draft:
        found = filter(None, (draft.document(f'evaluation/{trial}') for trial in trials))
        shown = [evaluation for evaluation in found if evaluation != withdrawn(evaluation)]
        for evaluation in shown:
            draft.replace_evaluation(evaluation, withdrawn(evaluation))
        _withdraw_reports(draft, shown)
        _withdraw_from_summaries(draft, shown)
    if shown and (snapshot / RESULTS_FILE).exists():
        _blank_rows(snapshot / RESULTS_FILE, set(trials))


def _withdraw_reports(draft: Draft, evaluations: Sequence[Document]) -> None:
    """Withdraw the model's claims on each policy whose report came after one of these trials."""
    earliest: dict[str, str] = {}
    for evaluation in evaluations:
        drawn: str = evaluation['date']
        for side in evaluation['sides']:
            path = f'policies/{evaluation["board"]}/{policy_slug(side["policy"])}'
            earliest[path] = min(drawn, earliest.get(path, drawn))
    for path, date in earliest.items():
        policy = draft.document(path)
        if policy and (model := policy['report']['model']) and date <= model['date']:
            draft.replace(path, policy | {'report': without_model_claims(policy['report'])})


def _withdraw_from_summaries(draft: Draft, evaluations: Sequence[Document]) -> None:
    """Take all operators' words out of a summary that quotes one of these. A build follows."""
    trials = {evaluation['id'] for evaluation in evaluations}
    for path in {f'summary/{evaluation["board"]}' for evaluation in evaluations}:
        summary = draft.document(path)
        if summary and trials.intersection(summary['quoted']):
            draft.replace(path, summary | WITHOUT_WORDS | {'plots': {}, 'withdrawn': True})


def _blank_rows(download: Path, trials: set[str]) -> None:
    with download.open(encoding=ENCODING, newline='') as stream:
        text = ''.join(_rows_without_texts(stream, trials))
    with download.open('w', encoding=ENCODING, newline='') as stream:
        stream.write(text)


def _rows_without_texts(stream: TextIO, trials: set[str]) -> Iterator[str]:
    """Yields each row's text. The rows of other trials keep their very characters."""
    lines = stream.readlines()
    reader = csv.reader(lines)
    header = next(reader)
    start = reader.line_num
    yield ''.join(lines[:start])
    for cells in reader:
        row = dict(zip(header, cells, strict=True))
        if row['id'] in trials:
            blanked = row | dict.fromkeys(WITHDRAWN_TEXTS, '')
            text = io.StringIO()
            csv.writer(text, quoting=csv.QUOTE_ALL).writerow(blanked.values())
            yield text.getvalue()
        else:
            yield ''.join(lines[start : reader.line_num])
        start = reader.line_num
