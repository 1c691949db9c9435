"""Reads a sheet in which each policy has a column of scores of its own."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rc_ranking.errors import ResultsError
from rc_ranking.files.header import SCORES
from rc_ranking.files.several_files import of_policy
from rc_ranking.files.table import Column, Table
from rc_ranking.labels import name_key

_MEASURES = '|'.join([*SCORES, 'seconds'])
_MEASURE = re.compile(rf'^({_MEASURES})[\s_-]+|[\s_-]+({_MEASURES})$', re.IGNORECASE)


def headings_by_policy(columns: Mapping[str, str | Sequence[str]]) -> dict[str, dict[str, str]]:
    """Return each policy's headings, if a column of scores has several. It is named after them."""
    several = {name: own for name, own in columns.items() if not isinstance(own, str)}
    if not several:
        return {}
    scores = sorted(SCORES & several.keys())
    if not scores or len(set(map(len, several.values()))) > 1 or 'policy' in columns:
        raise ResultsError(
            f'{" and ".join(several)} may have several headings only where each policy has its '
            'own column of success or progress. Name as many for each, and none for policy'
        )
    names = list(map(_policy_of, several[scores[0]]))
    if len(set(map(name_key, names)) - {''}) < max(1, len(names)):
        raise ResultsError(f'the headings for {scores[0]} must each be of another policy')
    shared = {name: own for name, own in columns.items() if isinstance(own, str)}
    ordered = {name: _in_order_of(names, own) for name, own in several.items()}
    return {
        policy: {'policy': '', **shared, **{name: own[index] for name, own in ordered.items()}}
        for index, policy in enumerate(names)
    }


def _policy_of(heading: str) -> str:
    return _MEASURE.sub('', heading.strip())


def _in_order_of(policies: Sequence[str], headings: Sequence[str]) -> Sequence[str]:
    """Sort headings that each name one of the policies. Others stay in the order given."""
    by_policy = {name_key(_policy_of(heading)): heading for heading in headings}
    keys = list(map(name_key, policies))
    return [by_policy[key] for key in keys] if by_policy.keys() == set(keys) else headings


def as_rollouts(table: Table, policy: str, row_is_scene: bool) -> Table:
    """Name the policy of one column's rollouts, and if asked, take each row for a scene."""
    if row_is_scene and 'scene' not in table.columns:
        rows = np.arange(table.rows)
        scene = Column('scene', 'scene', rows, list(map(table.place, rows.tolist())))
        table = replace(table, columns=table.columns | {'scene': scene})
    return of_policy(table, policy)
