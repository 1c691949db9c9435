"""Converts the table of a rollout file, which has a row for each rollout, into results."""

from functools import partial
from typing import Any

import numpy as np

from rc_ranking.arrays import Bools, Floats, Ints, spread_out
from rc_ranking.errors import ResultsError
from rc_ranking.files import cells, fine_tune
from rc_ranking.files.dates import read_dates
from rc_ranking.files.header import Layouts
from rc_ranking.files.progress import read_progress
from rc_ranking.files.table import Table
from rc_ranking.labels import Labels, name_key
from rc_ranking.results import TEXT_COLUMNS, Results, refuse, renumbered
from rc_ranking.trials import MOST_SIDES

_OWN_COLUMNS = ('scene', 'preference', 'agent', 'difficulty', 'condition_count', 'date')
COLUMNS = tuple(dict.fromkeys((*fine_tune.COLUMNS, *TEXT_COLUMNS, *_OWN_COLUMNS)))
LAYOUTS: Layouts = {('policy', 'task'): COLUMNS, ('policy', 'scene'): COLUMNS}
BARE_LAYOUT: Layouts = {('policy',): COLUMNS}
# People number the scenes of each task, or of each site, from 1.
_IDENTITY = ('embodiment', 'site', 'task', 'instruction')


def to_results(table: Table) -> Results:
    if not table.columns.keys() & {'progress', 'success'}:
        raise ResultsError('there are no scores: add a column progress or success')
    policy, name = cells.labels(table, 'policy'), cells.labels(table, 'scene')
    refuse(policy.codes < 0, table.place, 'the policy is missing')
    of_sides, notes = _sides(table)
    texts = {column: cells.labels(table, column) for column in TEXT_COLUMNS}
    version = cells.labels(table, 'card_version')
    texts['task'] = fine_tune.versioned_tasks(texts['embodiment'], texts['task'], version)
    kind, time = cells.kinds(table), read_dates(table, 'date')
    numbers = {
        'difficulty': cells.difficulties(table),
        'condition_count': cells.parse(table, 'condition_count', cells.number, 'a whole number'),
    }
    # Each row is checked by itself first, so that an error names its own line.
    _check_rows(table, policy, of_sides, numbers)

    scene, scene_notes = _scenes(table, name, texts, kind)
    notes += scene_notes
    for column, labels in texts.items():
        texts[column] = Labels(_shared(table, column, labels.codes, scene), labels.names)
    for column, values in numbers.items():
        distinct, codes = np.unique(np.nan_to_num(values, nan=-1), return_inverse=True)
        codes = _shared(table, column, np.where(np.isnan(values), -1, codes), scene)
        numbers[column] = np.where(codes < 0, np.nan, distinct[codes])
    of_sides['preference'] = _preferences(table, policy, scene)

    trial = _trials(scene, policy.codes, time, of_sides)
    divided = _varies(trial, scene)
    judged = divided & ~np.isnan(of_sides['preference'])
    problem = (
        f'a scene with a preference has at most {MOST_SIDES} rows, each of another policy: give '
        'each round its own scene'
    )
    refuse(judged, table.place, problem)
    if divided.any():
        texts['task'] = _scene_as_task(texts['task'], name, scene, divided)
        notes.append(
            f'A scene with a policy twice, or with more than {MOST_SIDES} rollouts, counts as '
            f'several trials of one task ({len(np.unique(scene[divided]))} in all).'
        )

    order, sizes = np.argsort(trial, kind='stable'), np.bincount(trial)
    present = np.arange(max(2, sizes.max())) < sizes[:, None]
    first = order[np.cumsum(sizes) - sizes]
    columns: dict[str, Any] = {
        **{key: spread_out(values[order], present, np.nan) for key, values in of_sides.items()},
        **{key: labels.take(first) for key, labels in texts.items()},
        **{key: values[first] for key, values in numbers.items()},
    }
    return Results.from_columns(
        Labels(spread_out(policy.codes[order], present, -1), policy.names),
        **columns,
        time=np.fmin.reduce(spread_out(time[order], present, np.nan), axis=1),
        kind=kind[first],
        notes=(*table.notes, *notes),
        place=partial(renumbered, table.place, first),
    ).checked()


def _sides(table: Table) -> tuple[dict[str, Floats], list[str]]:
    """Read each rollout's own columns. A safety stop is a failure with zero progress."""
    success = cells.yes_no(table, 'success')
    progress, notes = read_progress(table, ('progress',), success[:, None])
    stopped = cells.yes_no(table, 'safety_stop') == 1
    columns = {
        'progress': np.where(stopped & ('progress' in table.columns), 0, progress[:, 0]),
        'success': np.where(stopped, 0, success),
        'agent': cells.agents(table, 'agent'),
        'rerun': cells.yes_no(table, 'rerun'),
        'seconds': cells.durations(table),
    }
    return columns, notes


def _check_rows(
    table: Table, policy: Labels, of_sides: dict[str, Floats], numbers: dict[str, Floats]
) -> None:
    scored = ~np.isnan(of_sides['progress']) | ~np.isnan(of_sides['success'])
    if 'preference' not in table.columns:
        refuse(~scored, table.place, 'there is no progress or success')
    rows = np.flatnonzero(scored)
    present = np.tile([True, False], (len(rows), 1))
    columns: dict[str, Any] = {
        name: spread_out(of_sides[name][rows], present, np.nan) for name in ('progress', 'success')
    }
    Results.from_columns(
        Labels(spread_out(policy.codes[rows], present, -1), policy.names),
        **columns,
        condition_count=numbers['condition_count'][rows],
        place=partial(renumbered, table.place, rows),
    ).checked()


def _scenes(
    table: Table, name: Labels, texts: dict[str, Labels], kind: Ints
) -> tuple[Ints, list[str]]:
    """Number the rows by scene. A row without one is a scene of its own."""
    scene = _numbered(np.where(name.codes < 0, -1 - np.arange(table.rows), name.codes), kind)
    notes = []
    for column in _IDENTITY:
        codes = texts[column].codes
        several = _varies(codes, scene)
        problem = f'{column} is blank, and the other rows of its scene have several: fill it in'
        refuse(several & (codes < 0), table.place, problem)
        scene = _numbered(scene, np.where(several, codes, 0))
        if several.any():
            example = name.names[name.codes[several.argmax()]][:60]
            notes.append(
                f'Rows with one scene name but another {column} count as different scenes, as '
                f'in {example!r}.'
            )
    return scene, notes


def _shared(table: Table, column: str, codes: Ints, scene: Ints) -> Ints:
    """Give each row its scene's one value, which need be written only once."""
    refuse(_varies(codes, scene), table.place, f'these rows share a scene, but not their {column}')
    return _highest(codes, scene)


def _preferences(table: Table, policy: Labels, scene: Ints) -> Floats:
    """Read yes, no or tie for each rollout, or the preferred policy's name for its scene."""
    # A policy's name reads as a negative number.
    names = {name_key(name): -1.0 - code for code, name in enumerate(policy.names)}
    meanings = names | cells.YES_NO | cells.TIES
    said = cells.choice(table, 'preference', meanings, "yes, no, tie or a policy's name")
    named = _shared(table, 'preference', np.where(said < 0, -1 - said, -1).astype(int), scene)
    marks = np.where(said < 0, np.nan, said)
    marks = np.where(np.isnan(marks) & (named >= 0), policy.codes == named, marks)

    def count(marked: Bools) -> Floats:
        return np.bincount(scene, marked).astype(float)[scene]

    stranger = (said < 0) & (count(policy.codes == named) == 0)
    refuse(stranger, table.place, 'preference names a policy that is not in the scene')
    # A single yes or tie speaks for the whole scene.
    single = (count(~np.isnan(marks)) == 1) & np.isnan(marks)
    marks[single & (count(marks == 1) == 1)] = 0
    marks[single & (count(marks == 0.5) == 1)] = 0.5
    # A scene of nothing but noes has no preference.
    return np.where(count(marks > 0) > 0, marks, np.nan)


def _trials(scene: Ints, policy: Ints, time: Floats, of_sides: dict[str, Floats]) -> Ints:
    """Number the rows by trial: a policy's second rollout on a scene is in its second trial.

    Without dates, a fixed shuffle decides which is the second. The rows' order must not, since a
    file that is sorted by score would then match good rollouts with good ones.
    """
    scores = [np.nan_to_num(of_sides[name], nan=-1) for name in ('progress', 'success')]
    shuffle = np.empty(len(scene))
    shuffle[np.lexsort((*scores, policy, scene))] = np.random.default_rng(0).random(len(scene))
    turn = _places(_numbered(scene, policy), np.nan_to_num(time), shuffle)
    rounds = _numbered(scene, turn)
    parts = -(-np.bincount(rounds) // MOST_SIDES)
    return _numbered(rounds, _places(rounds, shuffle) % parts[rounds])


def _scene_as_task(task: Labels, name: Labels, scene: Ints, divided: Bools) -> Labels:
    """Give the trials of a divided scene a task to share, if they have none."""
    rows = divided & (task.codes < 0)
    scenes, first, codes = np.unique(scene[rows], return_index=True, return_inverse=True)
    own = [name.names[code] for code in name.codes[rows][first]]
    if len(set(own)) < len(scenes):
        own = [f'{text} ({number})' for number, text in enumerate(own, 1)]
    merged = task.codes + 1
    merged[rows] = 1 + len(task.names) + codes
    return Labels.merging(merged, ['', *task.names, *own])


def _numbered(first: Ints, second: Ints) -> Ints:
    """Number the distinct couples from 0, in the order in which they first appear."""
    key = first * (second.max() + 1) + second
    _, appearance, codes = np.unique(key, return_index=True, return_inverse=True)
    numbers: Ints = np.argsort(np.argsort(appearance))[codes]
    return numbers


def _places(group: Ints, *keys: Floats) -> Ints:
    """Give each row its place within its group, from 0, in the order of the keys."""
    order = np.lexsort((*keys[::-1], group))
    place: Ints = np.empty_like(order)
    place[order] = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    return place


def _highest(codes: Ints, scene: Ints) -> Ints:
    highest = np.full(scene.max() + 1, -1)
    np.maximum.at(highest, scene, codes)
    return highest[scene]


def _varies(codes: Ints, scene: Ints) -> Bools:
    """Mark the rows of each scene that has more than one value, apart from blanks."""
    lower = (codes >= 0) & (codes < _highest(codes, scene))
    varies: Bools = np.bincount(scene, lower)[scene] > 0
    return varies
