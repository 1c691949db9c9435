"""The open-track file: a row a pair."""

from dataclasses import fields

import numpy as np

from rc_ranking.arrays import Floats
from rc_ranking.errors import ResultsError
from rc_ranking.files import cells
from rc_ranking.files.dates import read_dates
from rc_ranking.files.progress import read_progress
from rc_ranking.files.table import Layouts, Table
from rc_ranking.labels import Labels, name_key
from rc_ranking.results import TEXT_COLUMNS, Pair, Results, refuse

COLUMNS = (*(field.name for field in fields(Pair) if field.name != 'kind'), *cells.KIND_COLUMNS)
LAYOUT: Layouts = {('policy_a', 'policy_b'): COLUMNS}
_PREFERENCES = {
    **dict.fromkeys(('a', 'policy a', 'policy_a'), 1.0),
    **dict.fromkeys(('b', 'policy b', 'policy_b'), 0.0),
    **dict.fromkeys(('tie', 'tied', 'draw', 'equal', 'same', '='), 0.5),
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
    agent = cells.YES_NO | {'agent': 1.0, 'vla': 0.0}
    progress, scale = read_progress(table, ('progress_a', 'progress_b'), success)
    score = np.where(np.isnan(progress), success, progress)
    preference, reading = _preferences(table, policy, score[:, 0] - score[:, 1])
    return Results.from_columns(
        policy,
        success=success,
        progress=progress,
        preference=preference,
        difficulty=cells.parse(table, 'difficulty', _difficulty, 'a whole number from 1 to 10'),
        condition_count=cells.parse(table, 'condition_count', cells.number, 'a whole number'),
        time=read_dates(table, 'date'),
        kind=cells.kinds(table),
        agent=np.column_stack(
            [cells.choice(table, f'agent_{side}', agent, 'agent or VLA') for side in 'ab']
        ),
        **{name: cells.labels(table, name) for name in TEXT_COLUMNS},
        notes=(*table.notes, *scale, *reading),
        place=table.place,
    ).checked()


def _difficulty(text: str) -> float:
    value = cells.number(text.removesuffix('/10'))
    if value not in range(1, 11):
        raise ValueError(text)
    return value


def _preferences(table: Table, policy: Labels, lead: Floats) -> tuple[Floats, list[str]]:
    """A, B or tie, or the name of the policy that was preferred; and a note if A could be both."""
    names = {name_key(name): -1.0 - code for code, name in enumerate(policy.names)}

    def read(meanings: dict[str, float]) -> tuple[Floats, Floats]:
        """The cells' meanings, and the side of each: NaN for a policy that is not in the pair."""
        value = cells.choice(table, 'preference', meanings, 'A, B or tie')
        named = policy.codes == (-1 - value)[:, None]
        return value, np.where(value < 0, np.where(named.any(axis=1), named[:, 0], np.nan), value)

    value, as_side = read(names | _PREFERENCES)
    stranger = (value < 0) & np.isnan(as_side)
    refuse(stranger, table.place, 'preference names a policy that is not in the pair')
    as_name = read(_PREFERENCES | names)[1]
    clash = np.abs(as_side - as_name) == 1
    if not clash.any():
        return as_side, []

    # Other rows may show which is meant; failing that the spelling, and then the scores.
    by_side, by_name = (np.isnan(as_name) & ~np.isnan(as_side)).any(), (value < 0).any()
    if not by_side and not by_name:
        column = table.columns['preference']
        if not {column.values[code].strip() for code in column.codes[clash]} & set(policy.names):
            return as_side, []
        agreement = (lead * (as_side - 0.5))[clash]
        along, against = (agreement > 0).sum(), (agreement < 0).sum()
        by_side, by_name = along > 3 * against, against > 3 * along
    if by_side == by_name:
        problem = 'preference may be a side or the name of a policy: write policy_a or policy_b'
        refuse(clash, table.place, problem)
    note = f'A preference of A or B is read as {"a side" if by_side else "the name of a policy"}.'
    return as_side if by_side else as_name, [note]
