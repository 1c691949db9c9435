"""Takes excluded trials' words and videos out of a finished snapshot, which needs no fit."""

import csv
import io
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TextIO

from rc_arena.ledger.public_snapshot import withdraw_evaluations
from rc_arena.published.evaluations import WITHDRAWN_TEXTS, withdrawn
from rc_arena.web.downloads import ENCODING, RESULTS_FILE


def take_down(snapshot: Path, trials: Collection[str]) -> None:
    """Changes a snapshot that is not being served yet. Its numbers stay as they are."""
    withdraw_evaluations(snapshot, trials, withdrawn)
    download = snapshot / RESULTS_FILE
    if not (trials and download.exists()):
        return
    with download.open(encoding=ENCODING, newline='') as stream:
        text = ''.join(_rows_without_texts(stream, set(trials)))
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
