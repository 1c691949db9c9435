"""Converts the table of an open-track file, which has a row for each pair, into results."""

from dataclasses import fields

import numpy as np

from rc_ranking.arrays import Floats
from rc_ranking.errors import ResultsError
from rc_ranking.files import cells
from rc_ranking.files.dates import read_dates
from rc_ranking.files.header import Layouts, column_option, missing_error
from rc_ranking.files.progress import read_progress
from rc_ranking.files.table import Table
from rc_ranking.labels import Labels, name_key
from rc_ranking.results import TEXT_COLUMNS, Results, refuse
from rc_ranking.trials import Pair

COLUMNS = (*(field.name for field in fields(Pair) if field.name != 'kind'), *cells.KIND_COLUMNS)
_SHARE_COLUMNS = ('preference_a', 'preference_b')
LAYOUT: Layouts = {('policy_a', 'policy_b'): (*COLUMNS, *_SHARE_COLUMNS, 'id')}
_PREFERENCES = {
    **dict.fromkeys(('a', 'policy a', 'policy_a'), 1.0),
    **dict.fromkeys(('b', 'policy b', 'policy_b'), 0.0),
    **cells.TIES,
}
_SHARES = {'0': 0.0, '0.5': 0.5, '1': 1.0}
_LEAST_SHOWN = 3
"""How many more pairs' scores must speak for one meaning of 1 than for the other."""


def to_results(table: Table) -> Results:
    for measure in ('progress', 'success'):
        absent = [f'{measure}_{side}' for side in 'ab' if f'{measure}_{side}' not in table.columns]
        if len(absent) == 1:
            raise missing_error(absent, table.headings)
    if not table.columns.keys() & {'progress_a', 'success_a', 'preference', *_SHARE_COLUMNS}:
        raise ResultsError(
            f'there is nothing to rank by: {missing_error(["preference"], table.headings)}. '
            'Scores go in progress_a and progress_b, or in success_a and success_b'
        )
    policy = cells.labels(table, 'policy_a', 'policy_b')
    refuse((policy.codes < 0).any(axis=1), table.place, 'a policy name is missing')  # a total row
    success = np.column_stack([cells.successes(table, f'success_{side}') for side in 'ab'])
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
    """Read side A's share of each preference, with a note if a meaning had to be worked out."""
    if 'preference' not in table.columns:
        return _stated_shares(table), []
    if _holds_shares(table, policy):
        return _shares_by_scores(table, lead)
    return _sides_or_names(table, policy, lead)


def _stated_shares(table: Table) -> Floats:
    """Read the columns in which 1 means that their own side was preferred."""
    meanings = cells.YES_NO | cells.TIES | _SHARES
    a, b = (cells.choice(table, name, meanings, '1, 0.5 or 0') for name in _SHARE_COLUMNS)
    # Neither side is marked where there is no preference.
    neither = (a == 0) & (b == 0)
    contrary = (np.abs(a + b - 1) > 0) & ~neither
    refuse(contrary, table.place, 'preference_a and preference_b contradict each other')
    return np.where(neither, np.nan, np.where(np.isnan(a), 1 - b, a))


def _holds_shares(table: Table, policy: Labels) -> bool:
    """Tell whether a preference is a number, other than one that is a policy's name."""
    texts = {name_key(text) for text in table.columns['preference'].values}
    others = texts - set(map(name_key, policy.names))
    return any(cells.is_number(text) for text in others) and not (
        others & _PREFERENCES.keys() - cells.TIES.keys()
    )


def _shares_by_scores(table: Table, lead: Floats) -> tuple[Floats, list[str]]:
    """Read 0, 0.5 and 1. Some write 1 for side A and some for side B, so the scores must show."""
    shares = cells.choice(table, 'preference', _SHARES | cells.TIES, 'A, B or tie, or 0, 0.5 or 1')
    agreement = lead * (shares - 0.5)
    for_a, for_b = int((agreement > 0).sum()), int((agreement < 0).sum())
    most, fewest = max(for_a, for_b), min(for_a, for_b)
    if most > 3 * fewest and most - fewest >= _LEAST_SHOWN:
        side = 'A' if for_a > for_b else 'B'
        note = (
            f'A preference of 1 is read as side {side}, as the scores have it in {most} of '
            f'{most + fewest} pairs.'
        )
        return shares if side == 'A' else 1 - shares, [note]
    if not np.isin(shares, (0, 1)).any():
        return shares, []
    a, b = (column_option(name, table.columns['preference'].heading) for name in _SHARE_COLUMNS)
    raise ResultsError(
        'a preference of 1 could mean side A or side B, and no scores show which. '
        f'Add {a} if 1 means that A was preferred, or {b} if it means B'
    )


def _sides_or_names(table: Table, policy: Labels, lead: Floats) -> tuple[Floats, list[str]]:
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
