"""Prints an analysis as tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rc_cli.output.tables import percent, show_boards, show_heading, show_notes, show_table
from rc_ranking import Agreement, Analysis
from rc_ranking.analysis.breakdowns import AgentRow, CategoryRow, TaskRow
from rc_ranking.analysis.stability import SiteSplit

_MOST_TASKS = 30


@dataclass(frozen=True)
class _Section:
    """Holds one table, and what the results must have for it to have rows."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    needs: str
    names: int = 1
    notes: Sequence[str] = ()


def show_analysis(analysis: Analysis, reference: str, from_ledger: bool) -> None:
    """Print the tables that have rows, and one note on what the others need."""
    show_boards([analysis.board], as_json=False)
    sections = [*_breakdowns(analysis, from_ledger), *_stability(analysis, reference)]
    for section in sections:
        if section.rows:
            show_heading(section.title)
            show_table(section.headers, section.rows, section.names)
            if section.notes:
                show_notes(section.notes)
    if needs := [section.needs for section in sections if not section.rows]:
        show_notes([f'Further tables would need {"; ".join(needs)}.'])


def _breakdowns(analysis: Analysis, from_ledger: bool) -> Iterator[_Section]:
    scores = ['policy', 'trials', 'relative score', 'progress', 'success']
    tasks = dict.fromkeys(row.task for row in analysis.by_task)
    shown = set(list(tasks)[:_MOST_TASKS])
    cut = f'These are the first {len(shown)} of {len(tasks)} tasks. With --json, all are given.'
    yield _Section(
        'By task',
        ['task', *scores],
        [_scores_row(row.task[:60], row) for row in analysis.by_task if row.task in shown],
        needs='a task that was run twice',
        names=2,
        notes=[cut] if len(shown) < len(tasks) else [],
    )
    yield _Section(
        'By rated difficulty',
        ['difficulty', 'rollouts', 'success', 'progress'],
        [
            [row.difficulty, row.rollouts, percent(row.success), percent(row.progress)]
            for row in analysis.by_difficulty
        ],
        needs='the column difficulty',
    )
    yield _Section(
        'By task category (model-labelled)' if from_ledger else 'By task category',
        ['category', *scores],
        [_scores_row(row.category, row) for row in analysis.by_category],
        needs='categories from `colosseum arena report`' if from_ledger else 'the column category',
        names=2,
    )
    trials = f'{analysis.board.counted.unit}s'
    yield _Section(
        'Agents against VLAs',
        ['agent', trials, 'agent ahead', 'VLA ahead', 'tied', 'lead, % points', '95% interval'],
        [_agent_row(row) for row in analysis.agents],
        needs='an agent that met a VLA',
    )


def _stability(analysis: Analysis, reference: str) -> Iterator[_Section]:
    trials = f'{analysis.board.counted.unit}s'
    yield _Section(
        'Halves of the sites, ranked apart',
        ['sites', 'splits', 'pairs preserved', 'at worst', 'Spearman'],
        [_split_row(analysis.site_split)] if analysis.site_split else [],
        needs='two sites that share two policies',
    )
    luck = "A rule's lead may be this file's luck; `colosseum plan` compares them."
    yield _Section(
        f'Agreement with the full ranking, replaying fewer {trials}',
        [trials, *analysis.by_trials],
        [
            [points[0].pairs, *(percent(point.mean) for point in points)]
            for points in zip(*analysis.by_trials.values(), strict=True)
        ],
        needs=f'20 {trials} of several policies',
        notes=[luck] if len(analysis.by_trials) > 1 else [],
    )
    unknown = 'These agreements include the order between groups, which is not known.'
    yield _Section(
        f'Each method against {reference}',
        ['method', 'Spearman', 'pairs preserved', 'Pearson', 'MMRV'],
        [_agreement_row(method, found) for method, found in analysis.rankings.items()],
        needs='two policies that are in both rankings',
        notes=[unknown] if analysis.board.estimate.group.any() else [],
    )


def _scores_row(label: str, row: CategoryRow | TaskRow) -> list[object]:
    shares = map(percent, (row.relative_score, row.progress, row.success))
    return [label, row.policy, row.trials, *shares]


def _agent_row(row: AgentRow) -> list[object]:
    interval = '-'
    if row.low is not None and row.high is not None:
        interval = f'{100 * row.low:+.1f} to {100 * row.high:+.1f}'
    counts = row.pairs, row.agent_ahead, row.vla_ahead, row.tied
    return [row.agent or 'all agents', *counts, f'{100 * row.advantage:+.1f}', interval]


def _split_row(split: SiteSplit) -> list[object]:
    shares = percent(split.preserved_share), percent(split.lowest_share)
    return [split.sites, split.splits, *shares, _two_decimals(split.spearman)]


def _agreement_row(method: str, found: Agreement) -> list[object]:
    preserved = f'{found.preserved_pairs:g} of {found.pairs}'
    pearson = '-' if found.pearson is None else f'{found.pearson:.3f}'
    return [method, _two_decimals(found.spearman), preserved, pearson, f'{found.mmrv:.3g}']


def _two_decimals(correlation: float | None) -> str:
    return '-' if correlation is None else f'{correlation:.2f}'
