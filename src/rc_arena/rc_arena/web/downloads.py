"""Writes the results files, from which `colosseum rank` and `finetune` give the same numbers."""

from dataclasses import fields, replace
from pathlib import Path

from rc_arena.published.evaluations import Published
from rc_ranking import Pair, write_rollouts
from rc_ranking.files.export import cells_of, write_rows

RESULTS_FILE = 'results.csv'
ENCODING = 'utf-8-sig'

# A reader would take a file with these for a binary one, or a terminal for orders.
_CONTROLS = {code: ' ' for code in (*range(32), *range(127, 160)) if chr(code) != '\n'}


def write_downloads(published: Published, folder: Path) -> list[str]:
    """The names of the files. A track without results has none."""
    names = []
    if published.pairs:
        names.append(RESULTS_FILE)
        header = [*(field.name for field in fields(Pair)), 'category_model', 'feedback', 'id']
        rows = (
            (
                *cells_of(replace(pair, instruction=_plain(each['instruction']))),
                each['category'] and each['labelled_by'],
                _plain(each['feedback']),
                each['id'],
            )
            for each in published.evaluations
            if (pair := published.pairs.get(each['id']))
        )
        with (folder / names[-1]).open('w', encoding=ENCODING, newline='') as stream:
            write_rows(header, rows, stream)
    if published.rollouts:
        names.append('fine-tune.csv')
        with (folder / names[-1]).open('w', encoding=ENCODING, newline='') as stream:
            write_rollouts(published.rollouts, stream)
    return names


def _plain(text: str | None) -> str | None:
    return text and text.translate(_CONTROLS)
