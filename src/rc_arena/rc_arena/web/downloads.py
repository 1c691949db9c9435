"""Writes the results files, from which `colosseum rank` and `finetune` give the same numbers."""

from dataclasses import replace
from pathlib import Path

from rc_arena.published.evaluations import Published
from rc_ranking import write_rollouts
from rc_ranking.files.export import write_trials

RESULTS_FILE = 'results.csv'
ENCODING = 'utf-8-sig'

# A reader would take a file with these for a binary one, or a terminal for orders.
_CONTROLS = {code: ' ' for code in (*range(32), *range(127, 160)) if chr(code) != '\n'}


def write_downloads(published: Published, folder: Path) -> list[str]:
    """The names of the files. A track without results has none."""
    names = []
    if published.scenes:
        names.append(RESULTS_FILE)
        counted = {e['id']: e for e in published.evaluations if e['id'] in published.scenes}
        scenes = {
            trial: replace(published.scenes[trial], instruction=_plain(each['instruction']))
            for trial, each in counted.items()
        }
        extra = {
            'category_model': {t: e['category'] and e['labelled_by'] for t, e in counted.items()},
            'feedback': {trial: _plain(each['feedback']) for trial, each in counted.items()},
            'id': {trial: trial for trial in counted},
        }
        with (folder / names[-1]).open('w', encoding=ENCODING, newline='') as stream:
            write_trials(scenes, stream, extra)
    if published.rollouts:
        names.append('fine-tune.csv')
        with (folder / names[-1]).open('w', encoding=ENCODING, newline='') as stream:
            write_rollouts(published.rollouts, stream)
    return names


def _plain(text: str | None) -> str | None:
    return text and text.translate(_CONTROLS)
