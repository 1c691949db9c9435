"""Reads and writes the fine-tune file, which has a row for each rollout."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import TextIO

import numpy as np

from rc_ranking.arrays import Floats
from rc_ranking.errors import ResultsError
from rc_ranking.files import cells
from rc_ranking.files.export import to_cell, write_rows
from rc_ranking.files.header import Layouts
from rc_ranking.files.progress import read_progress
from rc_ranking.files.table import Column, Table
from rc_ranking.labels import Labels
from rc_ranking.results import CardRollouts, refuse
from rc_ranking.trials import Kind

_CONDITION_NUMBERS = range(1, 11)
_COLUMNS = (
    *('policy', 'task', 'progress', 'success', 'safety_stop', 'rerun', 'embodiment', 'seconds'),
    *('card_version', 'superseded', 'campaign_cards'),
    *(f'{name}_{number}' for number in _CONDITION_NUMBERS for name in ('condition', 'met')),
)
COLUMNS = (*_COLUMNS, *cells.KIND_COLUMNS, 'id')
LAYOUT: Layouts = {('policy', 'task'): COLUMNS}
_ROUNDING = 0.051  # 2/3 may be typed as 0.7


@dataclass(frozen=True)
class Rollout:
    """Holds one policy's trial on one card, which is a row of the file."""

    policy: str
    task: str
    progress: float | None = None
    success: bool | None = None
    safety_stop: bool = False
    embodiment: str | None = None
    kind: Kind = 'real'
    card_version: str | None = None
    superseded: bool = False
    campaign: str | None = None
    campaign_cards: str | None = None
    """Names, with spaces between them."""
    checkpoint: str | None = None
    site: str | None = None
    date: datetime | None = None
    id: str | None = None
    conditions: tuple[tuple[str, bool], ...] = ()
    """Each one's wording, and whether it was met."""
    rerun: bool = False
    """It was started, cut short and run again."""
    seconds: float | None = None
    """How long it ran."""


def write_rollouts(rollouts: Sequence[Rollout], stream: TextIO) -> None:
    """Write to a stream opened with `newline=''`. Reading it back gives the same scores."""
    columns = _columns(rollouts)
    write_rows(list(columns), zip(*columns.values(), strict=True), stream)


def rollouts_of(rollouts: Sequence[Rollout]) -> CardRollouts:
    """Convert rollouts as reading their file would, under the same checks."""
    columns = {
        name: _column(name, values)
        for name, values in _columns(rollouts).items()
        if name in (*_COLUMNS, 'kind')
    }
    return to_rollouts(Table(columns, len(rollouts), lambda row: f'rollout {row + 1}'))


def to_rollouts(table: Table) -> CardRollouts:
    if not table.columns.keys() & {'progress', 'success'}:
        raise ResultsError('there are no scores: add a column progress or success')
    policy, card = cells.labels(table, 'policy'), cells.labels(table, 'task')
    if 'task' not in table.columns:
        card = Labels(np.zeros(table.rows, dtype=np.int64), ('all',))
    embodiment, version = cells.labels(table, 'embodiment'), cells.labels(table, 'card_version')
    success = cells.yes_no(table, 'success')
    scored, notes = read_progress(table, ('progress',), success[:, None])
    progress = scored[:, 0]
    stopped = cells.yes_no(table, 'safety_stop') == 1
    condition, met = _conditions(table)
    ticks = (~np.isnan(met)).sum(axis=1)
    share_met = np.nansum(met, axis=1) / np.where(ticks, ticks, np.nan)
    claimed = np.where(success == 1, 1, progress)
    unscored = np.isnan(progress) & np.isnan(success)
    lacks_embodiment = (embodiment.codes < 0) & bool(embodiment.names)
    unlike_conditions = np.abs(claimed - share_met) > _ROUNDING
    problems = {
        'the policy is missing': policy.codes < 0,
        'the task is missing': card.codes < 0,
        'the embodiment is blank, but other rows have one: fill it in': lacks_embodiment,
        'there is no progress or success': unscored & ~stopped,
        'it is a success, but its progress is not full': (success == 1) & (progress < 1) & ~stopped,
        'progress is not the share of the conditions met: give each of them a yes or a no': (
            unlike_conditions & ~stopped
        ),
    }
    for problem, bad in problems.items():
        refuse(bad, table.place, problem)
    success = np.where(np.isnan(success), np.floor(progress), success)
    return CardRollouts(
        policy=policy,
        task=versioned_tasks(embodiment, card, version),
        embodiment=embodiment,
        progress=progress,
        success=np.where(stopped, 0, success),
        stopped=stopped,
        rerun=cells.yes_no(table, 'rerun') == 1,
        kind=cells.kinds(table),
        seconds=cells.durations(table),
        card=card,
        version=version,
        superseded=cells.yes_no(table, 'superseded') == 1,
        campaign_cards=cells.labels(table, 'campaign_cards'),
        condition=condition,
        met=met,
        notes=(*table.notes, *notes),
        place=table.place,
    )


def _conditions(table: Table) -> tuple[Labels, Floats]:
    count = max((n for n in _CONDITION_NUMBERS if f'met_{n}' in table.columns), default=0)
    met = np.empty((table.rows, count))
    codes = np.empty((table.rows, count), dtype=np.int64)
    wordings: list[str] = []
    for index, number in enumerate(_CONDITION_NUMBERS[:count]):
        met[:, index] = cells.yes_no(table, f'met_{number}')
        wording = cells.labels(table, f'condition_{number}')
        codes[:, index] = len(wordings) + 1 + wording.codes
        wordings += ['', *wording.names]
    return Labels.merging(codes, wordings), met


def versioned_tasks(embodiment: Labels, card: Labels, version: Labels) -> Labels:
    """Name the tasks. Each version of a card is a task of its own."""
    if not version.names:
        return card
    keys = np.column_stack([embodiment.codes, card.codes, version.codes])
    found, codes = np.unique(keys, axis=0, return_inverse=True)
    _, card_of, counts = np.unique(found[:, :2], axis=0, return_inverse=True, return_counts=True)
    names = []
    for (_, card_code, version_code), versions in zip(found, counts[card_of.ravel()], strict=True):
        name = card.name(card_code) or ''
        if name and versions > 1:
            name += f'@{version.name(version_code) or "?"}'
        names.append(name)
    return Labels.merging(codes.ravel(), names)


def _columns(rollouts: Sequence[Rollout]) -> dict[str, list[object]]:
    names = [field.name for field in fields(Rollout) if field.name != 'conditions']
    columns = {name: [getattr(rollout, name) for rollout in rollouts] for name in names}
    for index in range(max((len(rollout.conditions) for rollout in rollouts), default=0)):
        for part, name in enumerate(('condition', 'met')):
            columns[f'{name}_{index + 1}'] = [
                rollout.conditions[index][part] if index < len(rollout.conditions) else None
                for rollout in rollouts
            ]
    return columns


def _column(name: str, values: Iterable[object]) -> Column:
    seen: dict[str, int] = {}
    texts = ('' if value is None else str(to_cell(value)) for value in values)
    codes = [seen.setdefault(text, len(seen)) for text in texts]
    return Column(name, name, np.array(codes, dtype=np.int64), list(seen))
