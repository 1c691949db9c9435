"""The results files, from which `colosseum rank` and `colosseum finetune` give the same numbers."""

from dataclasses import fields, replace
from pathlib import Path

from rc_arena.web.evaluations import Published
from rc_ranking import Pair, write_rollouts
from rc_ranking.files.export import _values, write_rows

# A reader would take a file with these for a binary one, or a terminal for orders.
_CONTROLS = {code: ' ' for code in (*range(32), *range(127, 160)) if chr(code) != '\n'}


def write_downloads(published: Published, folder: Path) -> list[str]:
    """The names of the files. A track without results has none."""
    names = []
    if published.pairs:
        names.append('results.csv')
        feedback = {each['id']: each['feedback'] for each in published.evaluations}
        rows = (
            (*_values(_plain(pair)), feedback[pair_id].translate(_CONTROLS), pair_id)
            for pair_id, pair in published.pairs.items()
        )
        with (folder / names[-1]).open('w', encoding='utf-8-sig', newline='') as stream:
            write_rows([*(field.name for field in fields(Pair)), 'feedback', 'id'], rows, stream)
    if published.rollouts:
        names.append('fine-tune.csv')
        with (folder / names[-1]).open('w', encoding='utf-8-sig', newline='') as stream:
            write_rollouts(published.rollouts, stream)
    return names


def _plain(pair: Pair) -> Pair:
    text = pair.instruction or ''
    return pair if text.isprintable() else replace(pair, instruction=text.translate(_CONTROLS))
