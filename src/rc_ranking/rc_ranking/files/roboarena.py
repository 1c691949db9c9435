"""A RoboArena dump: `evaluation_sessions/<id>/metadata.yaml`. Its `.npz` files are never opened."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from rc_ranking.errors import ResultsError
from rc_ranking.files.open_track import to_results
from rc_ranking.files.table import collect
from rc_ranking.results import Results

MOST_BYTES = 200_000
MOST_DEPTH = 20
_SESSION = {
    'preference': 'preference',
    'date': 'session_creation_timestamp',
    'site': 'evaluation_location',
    'instruction': 'language_instruction',
}
_SIDE = {'policy': 'policy_name', 'progress': 'partial_success', 'success': 'binary_success'}
# The embodiment is first, so that no row can start with # and be taken for a comment.
_HEADER = ['embodiment', *(f'{column}_{side}' for side in 'ab' for column in _SIDE), *_SESSION]
_MERGE = 'tag:yaml.org,2002:merge'  # a few dozen of these can fill all memory
_LOADER = getattr(yaml, 'CSafeLoader', yaml.SafeLoader)


def read_dump(folder: Path) -> Results:
    sessions = folder / 'evaluation_sessions'
    sessions = sessions if sessions.is_dir() else folder
    paths = sorted(sessions.glob('*/metadata.yaml'))
    if not paths:
        raise ResultsError('this folder has no evaluation_sessions/*/metadata.yaml')
    rows, names, unpaired, extra = [], [], [], 0
    for path in paths:
        session = _load(path)
        sides = {str(letter).upper(): side for letter, side in session['policies'].items()}
        if not sides.keys() >= {'A', 'B'}:
            unpaired.append(path.parent.name)
            continue
        extra += len(sides) - 2
        values = [sides[letter].get(key) for letter in 'AB' for key in _SIDE.values()]
        values += [session.get(key) for key in _SESSION.values()]
        rows.append(['droid', *('' if value is None else str(value) for value in values)])
        names.append(f'session {path.parent.name}')
    if not rows:
        raise ResultsError('no session has both a policy A and a policy B')

    table = collect(enumerate(rows), _HEADER, _HEADER, 'session')
    results = to_results(replace(table, place=names.__getitem__))
    notes = list(results.notes)
    if unpaired:
        notes.append(
            f'Sessions without both A and B are no pairs, and are left out ({len(unpaired)} in '
            f'all, such as {unpaired[0]}).'
        )
    if bare := sorted(
        set(filter(Path.is_dir, sessions.glob('[!.]*'))) - {path.parent for path in paths}
    ):
        notes.append(
            f'Folders without a metadata.yaml are left out ({len(bare)} in all, such as '
            f'{bare[0].name}).'
        )
    if extra:
        notes.append(f'Rollouts beyond A and B are left out ({extra} in all).')
    return replace(results, notes=tuple(notes))


def _load(path: Path) -> dict[str, Any]:
    where = f'session {path.parent.name}'
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ResultsError(f'{where}: metadata.yaml is over the limit of {MOST_BYTES:,} bytes')
        text, depth = path.read_bytes(), 0
        for event in yaml.parse(text, _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MOST_DEPTH:
                raise ResultsError(f'{where}: metadata.yaml nests deeper than {MOST_DEPTH} levels')
            if isinstance(event, yaml.ScalarEvent) and (event.value == '<<' or event.tag == _MERGE):
                raise ResultsError(f'{where}: metadata.yaml has a merge key, which is not read')
        session = yaml.load(text, _LOADER)
    except ResultsError:
        raise
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise ResultsError(f'{where}: cannot read metadata.yaml: {error}') from None
    sides = session.get('policies') or {} if isinstance(session, dict) else None
    if not isinstance(sides, dict) or not all(isinstance(side, dict) for side in sides.values()):
        raise ResultsError(f'{where}: metadata.yaml must map policies to their letters')
    values = [side.get(key) for side in sides.values() for key in _SIDE.values()]
    values += [session.get(key) for key in _SESSION.values()]
    if any(isinstance(value, list | dict) for value in values):
        raise ResultsError(f'{where}: metadata.yaml has a list or a map where a value belongs')
    return {**session, 'policies': sides}
