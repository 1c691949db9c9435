"""Converts the table of an open-track file, which has a row for each pair, into results."""

from dataclasses import fields

import numpy as np

from rc_ranking.arrays import Floats
from rc_ranking.errors import ResultsError
from rc_ranking.files import cells
from rc_ranking.files.dates import read_dates
from rc_ranking.files.header import Layouts
from rc_ranking.files.progress import read_progress
from rc_ranking.files.table import Table
from rc_ranking.labels import Labels, name_key
from rc_ranking.results import TEXT_COLUMNS, Results, refuse
from rc_ranking.trials import Pair

COLUMNS = (*(field.name for field in fields(Pair) if field.name != 'kind'), *cells.KIND_COLUMNS)
LAYOUT: Layouts = {('policy_a', 'policy_b'): (*COLUMNS, 'id')}
_PREFERENCES = {
    **dict.fromkeys(('a', 'policy a', 'policy_a'), 1.0),
    **dict.fromkeys(('b', 'policy b', 'policy_b'), 0.0),
    **cells.TIES,
}


def to_results(table: Table) -> Results:
    for measure in ('progress', 'success'):
        absent = [f'{measure}_{side}' for side in 'ab' if f'{measure}_{side}' not in table.columns]
        if len(absent) == 1:
            raise ResultsError(f'the column {absent[0]} is missing, though the other side has one')
    if not table.columns.keys() & {'progress_a', 'success_a', 'preference'}:
        raise ResultsError(
            'there is nothing to rank by: add the columns progress_a and progress_b, success_a '
            'and success_b, or preference'
        )
    policy = cells.labels(table, 'policy_a', 'policy_b')
    refuse((policy.codes < 0).any(axis=1), table.place, 'a policy name is missing')  # a total row
    success = np.column_stack([cells.yes_no(table, f'success_{side}') for side in 'ab'])
    progress, scale_notes = read_progress(table, ('progress_a', 'progress_b'), success)
    score = np.where(np.isnan(progress), success, progress)
    preference, preference_notes = _preferences(table, policy, score[:, 0] - score[:, 1])
    return Results.from_columns(
        policy,
        success=success,
        progress=progress,
        preference=np.column_stack([preference, 1 - preference]),
        difficulty=cells.difficulties(table),
        condition_count=cells.parse(table, 'condition_count', cells.number, 'a whole number'),
        time=read_dates(table, 'date'),
        kind=cells.kinds(table),
        agent=np.column_stack([cells.agents(table, f'agent_{side}') for side in 'ab']),
        rerun=np.column_stack([cells.yes_no(table, f'rerun_{side}') for side in 'ab']),
        **{name: cells.labels(table, name) for name in TEXT_COLUMNS},
        notes=(*table.notes, *scale_notes, *preference_notes),
        place=table.place,
    ).checked()


def _preferences(table: Table, policy: Labels, lead: Floats) -> tuple[Floats, list[str]]:
    """Read A, B, tie or the preferred policy's name, with a note if A or B could be either."""
    # A policy's name reads as a negative number, which no side does.
    names = {name_key(name): -1.0 - code for code, name in enumerate(policy.names)}
    sides_first = cells.choice(table, 'preference', names | _PREFERENCES, 'A, B or tie')
    as_side = _names_to_sides(sides_first, policy)
    is_name = sides_first < 0
    stranger = is_name & np.isnan(as_side)
    refuse(stranger, table.place, 'preference names a policy that is not in the pair')
    names_first = cells.choice(table, 'preference', _PREFERENCES | names, 'A, B or tie')
    as_name = _names_to_sides(names_first, policy)
    clash = np.abs(as_side - as_name) == 1
    if not clash.any():
        return as_side, []

    # Other rows may show which is meant; failing that the spelling, and then the scores.
    by_side = (np.isnan(as_name) & ~np.isnan(as_side)).any()
    by_name = is_name.any()
    if not by_side and not by_name:
        column = table.columns['preference']
        spellings = {column.values[code].strip() for code in column.codes[clash]}
        if spellings.isdisjoint(policy.names):
            return as_side, []
        agreement = (lead * (as_side - 0.5))[clash]
        along, against = (agreement > 0).sum(), (agreement < 0).sum()
        by_side = along > 3 * against
        by_name = against > 3 * along
    if by_side == by_name:
        problem = 'preference may be a side or the name of a policy: write policy_a or policy_b'
        refuse(clash, table.place, problem)
    if by_side:
        return as_side, ['A preference of A or B is read as a side.']
    return as_name, ['A preference of A or B is read as the name of a policy.']


def _names_to_sides(preference: Floats, policy: Labels) -> Floats:
    """Replace each policy's name by its side, or by NaN if it is not in that pair."""
    is_preferred = policy.codes == (-1 - preference)[:, None]
    side = np.where(is_preferred.any(axis=1), is_preferred[:, 0], np.nan)
    return np.where(preference < 0, side, preference)
