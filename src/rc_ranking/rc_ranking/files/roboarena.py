"""Reads a RoboArena dump: `evaluation_sessions/<id>/metadata.yaml`, and never its `.npz` files."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from rc_core.errors import UserError
from rc_core.yaml_files import load_yaml
from rc_ranking.errors import ResultsError
from rc_ranking.files.header import Header
from rc_ranking.files.open_track import to_results
from rc_ranking.files.table import collect
from rc_ranking.results import Results

_SESSION = {
    'preference': 'preference',
    'date': 'session_creation_timestamp',
    'site': 'evaluation_location',
    'instruction': 'language_instruction',
}
_SIDE = {'policy': 'policy_name', 'progress': 'partial_success', 'success': 'binary_success'}
# The embodiment is first, so that no row can start with # and be taken for a comment.
_HEADER = ['embodiment', *(f'{column}_{side}' for side in 'ab' for column in _SIDE), *_SESSION]


def read_dump(folder: Path) -> Results:
    """Make a pair of policies A and B of each session, and note what is left out."""
    sessions = folder / 'evaluation_sessions'
    if not sessions.is_dir():
        sessions = folder
    paths = sorted(sessions.glob('*/metadata.[yY][aA][mM][lL]'))
    if not paths:
        raise ResultsError('this folder has no evaluation_sessions/*/metadata.yaml')
    rows, places, unpaired = [], [], []
    further_rollouts = 0
    for path in paths:
        session, sides = _read_session(path)
        if 'A' not in sides or 'B' not in sides:
            unpaired.append(path.parent.name)
            continue
        further_rollouts += len(sides) - 2
        values = _values(session, [sides['A'], sides['B']])
        rows.append(['droid', *('' if value is None else str(value) for value in values)])
        places.append(f'session {path.parent.name}')
    if not rows:
        raise ResultsError('no session has both a policy A and a policy B')

    table = collect(enumerate(rows), Header.of(_HEADER, ('policy_a',), _HEADER), 'session')
    results = to_results(replace(table, place=places.__getitem__))
    notes = list(results.notes)
    if unpaired:
        notes.append(
            f'Sessions without both A and B are no pairs, and are left out ({len(unpaired)} in '
            f'all, such as {unpaired[0]}).'
        )
    folders = {path for path in sessions.glob('[!.]*') if path.is_dir()}
    without_metadata = sorted(folders - {path.parent for path in paths})
    if without_metadata:
        notes.append(
            f'Folders without a metadata.yaml are left out ({len(without_metadata)} in all, '
            f'such as {without_metadata[0].name}).'
        )
    if further_rollouts:
        notes.append(f'Rollouts beyond A and B are left out ({further_rollouts} in all).')
    return replace(results, notes=tuple(notes))


def _read_session(path: Path) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Return a session's fields, and its sides by their capital letters."""
    where = f'session {path.parent.name}'
    try:
        session = load_yaml(path)
    except UserError as error:
        raise ResultsError(f'{where}: cannot read metadata.yaml: {error}') from None
    no_sides = ResultsError(f'{where}: metadata.yaml must map policies to their letters')
    if not isinstance(session, dict):
        raise no_sides
    sides = session.get('policies') or {}
    if not isinstance(sides, dict) or not all(isinstance(side, dict) for side in sides.values()):
        raise no_sides
    if any(isinstance(value, list | dict) for value in _values(session, sides.values())):
        raise ResultsError(f'{where}: metadata.yaml has a list or a map where a value belongs')
    return session, {str(letter).upper(): side for letter, side in sides.items()}


def _values(session: dict[str, Any], sides: Iterable[dict[str, Any]]) -> list[object]:
    """List what is read of the sides and of their session, in the header's order."""
    of_sides = [side.get(key) for side in sides for key in _SIDE.values()]
    return of_sides + [session.get(key) for key in _SESSION.values()]
