"""Reads a RoboArena dump: `evaluation_sessions/<id>/metadata.yaml`, and never its `.npz` files."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from rc_core.errors import UserError
from rc_core.yaml_files import load_yaml
from rc_ranking.errors import ResultsError
from rc_ranking.files.header import Header
from rc_ranking.files.rollout_file import to_results
from rc_ranking.files.table import collect
from rc_ranking.labels import name_key
from rc_ranking.results import Results
from rc_ranking.trials import MOST_SIDES

_SESSION = {
    'date': 'session_creation_timestamp',
    'site': 'evaluation_location',
    'instruction': 'language_instruction',
}
_SIDE = {'policy': 'policy_name', 'progress': 'partial_success', 'success': 'binary_success'}
# The embodiment is first, so that no row can start with # and be taken for a comment.
_HEADER = ['embodiment', 'scene', *_SIDE, *_SESSION, 'preference']
# A session's preference is between its policies A and B alone.
_PREFERENCES = {
    'A': {'A': 'yes', 'B': 'no'},
    'B': {'A': 'no', 'B': 'yes'},
    'TIE': {'A': 'tie', 'B': 'tie'},
    '': {},
}


def read_dump(folder: Path) -> Results:
    """Make a trial of each session, and note what is left out."""
    sessions = folder / 'evaluation_sessions'
    if not sessions.is_dir():
        sessions = folder
    paths = sorted(sessions.glob('*/metadata.[yY][aA][mM][lL]'))
    if not paths:
        raise ResultsError('this folder has no evaluation_sessions/*/metadata.yaml')
    rows, places, empty, unscored = [], [], [], []
    for path in paths:
        name = path.parent.name
        session, sides = _read_session(path)
        marks = _preference(session, sides, name)
        scored = [letter for letter, side in sides.items() if _is_scored(side)]
        kept = sorted(scored if scored else marks)
        if not marks.keys() <= set(kept):
            raise ResultsError(f'session {name}: only one of the sides A and B has a score')
        if not kept:
            empty.append(name)
            continue
        unscored += [name] * (len(sides) - len(kept))
        for letter, part in zip(kept, _parts([sides[letter] for letter in kept]), strict=True):
            values = [*_values(session, [sides[letter]]), marks.get(letter)]
            scene = f'{part} {name}'
            rows.append(
                ['droid', scene, *('' if value is None else str(value) for value in values)]
            )
            places.append(f'session {name}')
    if not rows:
        raise ResultsError('no session has a policy with a score or a preference')

    table = collect(enumerate(rows), Header.of(_HEADER, ('policy',), _HEADER), 'session')
    results = to_results(replace(table, place=places.__getitem__))
    notes = list(results.notes)
    for what, names in (('Sessions without a result', empty), ('Unscored rollouts', unscored)):
        if names:
            notes.append(f'{what} are left out ({len(names)} in all, such as in {names[0]}).')
    folders = {path for path in sessions.glob('[!.]*') if path.is_dir()}
    without_metadata = sorted(folders - {path.parent for path in paths})
    if without_metadata:
        notes.append(
            f'Folders without a metadata.yaml are left out ({len(without_metadata)} in all, '
            f'such as {without_metadata[0].name}).'
        )
    return replace(results, notes=tuple(notes))


def _is_scored(side: dict[str, Any]) -> bool:
    return any(side.get(_SIDE[score]) not in (None, '') for score in ('progress', 'success'))


def _parts(sides: list[dict[str, Any]]) -> list[int]:
    """Number a session's sides by trial. A repeated policy, or a ninth side, goes in the next."""
    trials: list[set[str]] = [set() for _ in sides]
    parts = []
    for side in sides:
        policy = name_key(str(side.get(_SIDE['policy'])))
        part = next(
            n for n, has in enumerate(trials) if policy not in has and len(has) < MOST_SIDES
        )
        trials[part].add(policy)
        parts.append(part)
    return parts


def _preference(session: dict[str, Any], sides: dict[str, Any], name: str) -> dict[str, str]:
    """Return the rollout file's preference for the sides A and B, if the session has both."""
    said = str(session.get('preference') or '').strip().upper()
    if said not in _PREFERENCES:
        raise ResultsError(f'session {name}: preference is {said[:60]!r}, but must be A, B or tie')
    return _PREFERENCES[said] if {'A', 'B'} <= sides.keys() else {}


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
    values = [*_values(session, sides.values()), session.get('preference')]
    if any(isinstance(value, list | dict) for value in values):
        raise ResultsError(f'{where}: metadata.yaml has a list or a map where a value belongs')
    return session, {str(letter).upper(): side for letter, side in sides.items()}


def _values(session: dict[str, Any], sides: Iterable[dict[str, Any]]) -> list[object]:
    """List what is read of the sides and of their session, in the header's order."""
    of_sides = [side.get(key) for side in sides for key in _SIDE.values()]
    return of_sides + [session.get(key) for key in _SESSION.values()]
