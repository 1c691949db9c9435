"""The open-track file: a row a pair."""

from dataclasses import fields

import numpy as np

from rc_ranking.arrays import Floats
from rc_ranking.errors import ResultsError
from rc_ranking.files import cells
from rc_ranking.files.dates import read_dates
from rc_ranking.files.table import Layouts, Table
from rc_ranking.labels import Labels, name_key
from rc_ranking.results import KINDS, TEXT_COLUMNS, Pair, Results, refuse

COLUMNS = tuple(field.name for field in fields(Pair))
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
    kinds: dict[str, float] = {kind: float(index) for index, kind in enumerate(KINDS)}
    kind = cells.choice(table, 'kind', kinds, f'one of {", ".join(KINDS)}')
    return Results.from_columns(
        policy,
        success=success,
        progress=cells.progress(table, ('progress_a', 'progress_b'), success),
        preference=_preferences(table, policy),
        difficulty=cells.parse(table, 'difficulty', _difficulty, 'a whole number from 1 to 10'),
        time=read_dates(table, 'date'),
        kind=np.nan_to_num(kind).astype(np.int64),
        agent=np.column_stack(
            [cells.choice(table, f'agent_{side}', agent, 'agent or VLA') for side in 'ab']
        ),
        **{name: cells.labels(table, name) for name in TEXT_COLUMNS},
    ).checked(table.place)


def _difficulty(text: str) -> float:
    value = cells.number(text.removesuffix('/10'))
    if value not in range(1, 11):
        raise ValueError(text)
    return value


def _preferences(table: Table, policy: Labels) -> Floats:
    """A, B or tie; or the name of the policy that was preferred."""
    by_name = {name_key(name): -1.0 - code for code, name in enumerate(policy.names)}
    value = cells.choice(table, 'preference', by_name | _PREFERENCES, 'A, B or tie')
    named = policy.codes == (-1 - value)[:, None]
    stranger = (value < 0) & ~named.any(axis=1)
    refuse(stranger, table.place, 'preference names a policy that is not in the pair')
    return np.where(value < 0, named[:, 0], value)
