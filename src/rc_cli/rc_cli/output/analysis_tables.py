"""Prints an analysis as tables."""

from collections.abc import Sequence

from rc_cli.output.tables import percent, show_boards, show_heading, show_notes, show_table
from rc_ranking import Agreement, Analysis
from rc_ranking.analysis.breakdowns import AgentRow, CategoryRow
from rc_ranking.analysis.stability import SiteSplit


def show_analysis(analysis: Analysis, reference: str, model_labelled: bool) -> None:
    show_boards([analysis.board], as_json=False)
    trials = f'{analysis.board.counted.unit}s'
    _show_section(
        'By rated difficulty',
        ['difficulty', 'rollouts', 'success', 'progress'],
        [
            [row.difficulty, row.rollouts, percent(row.success), percent(row.progress)]
            for row in analysis.by_difficulty
        ],
        needs='the column difficulty',
    )
    _show_section(
        'By task category (model-labelled)' if model_labelled else 'By task category',
        ['category', 'policy', 'trials', 'relative score', 'progress', 'success'],
        [_category_row(row) for row in analysis.by_category],
        needs='`colosseum arena report` with a model' if model_labelled else 'the column category',
        names=2,
    )
    _show_section(
        'Agents against VLAs',
        ['agent', trials, 'agent ahead', 'VLA ahead', 'tied', 'lead, % points', '95% interval'],
        [_agent_row(row) for row in analysis.agents],
        needs='the columns agent_a and agent_b, or agent, and a scored trial of an agent and a VLA',
    )
    _show_section(
        'Halves of the sites, ranked apart',
        ['sites', 'splits', 'pairs preserved', 'at worst', 'Spearman'],
        [_split_row(analysis.site_split)] if analysis.site_split else [],
        needs='two sites that share two policies',
    )
    _show_section(
        f'Agreement with the full ranking, replaying fewer {trials}',
        [trials, *analysis.by_trials],
        [
            [points[0].pairs, *(percent(point.mean) for point in points)]
            for points in zip(*analysis.by_trials.values(), strict=True)
        ],
        needs=f'20 {trials}',
    )
    if len(analysis.by_trials) > 1:
        show_notes(["A rule's lead may be this file's luck; `colosseum plan` compares them."])
    _show_section(
        f'Each method against {reference}',
        ['method', 'Spearman', 'pairs preserved', 'Pearson', 'MMRV'],
        [_agreement_row(method, found) for method, found in analysis.rankings.items()],
        needs='two policies that are in both rankings',
    )
    if analysis.board.estimate.group.any():
        show_notes(['These agreements include the order between groups, which is not known.'])


def _show_section(
    title: str, headers: Sequence[str], rows: Sequence[Sequence[object]], needs: str, names: int = 1
) -> None:
    show_heading(title)
    if rows:
        show_table(headers, rows, names)
    else:
        show_notes([f'Not available: this needs {needs}.'])


def _category_row(row: CategoryRow) -> list[object]:
    shares = map(percent, (row.relative_score, row.progress, row.success))
    return [row.category, row.policy, row.trials, *shares]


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
