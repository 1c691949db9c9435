"""Print an analysis as tables."""

from collections.abc import Sequence

from rc_cli.output.tables import percent, show_boards, show_heading, show_notes, show_table
from rc_ranking import Analysis


def show_analysis(analysis: Analysis, reference: str, model_labelled: bool) -> None:
    show_boards([analysis.board], as_json=False)
    _section(
        'By rated difficulty',
        ['difficulty', 'rollouts', 'success', 'progress'],
        [
            [row.difficulty, row.rollouts, percent(row.success), percent(row.progress)]
            for row in analysis.by_difficulty
        ],
        needs='the column difficulty',
    )
    _section(
        'By task category' + ' (model-labelled)' * model_labelled,
        ['category', 'policy', 'trials', 'relative score', 'progress', 'success'],
        [
            [
                r.category,
                r.policy,
                r.trials,
                *map(percent, (r.relative_score, r.progress, r.success)),
            ]
            for r in analysis.by_category
        ],
        needs='`colosseum arena report` with a model' if model_labelled else 'the column category',
        names=2,
    )
    _section(
        'Agents against VLAs',
        ['agent', 'pairs', 'agent ahead', 'VLA ahead', 'tied', 'lead, % points', '95% interval'],
        [
            [
                *(row.agent or 'all agents', row.pairs, row.agent_ahead, row.vla_ahead, row.tied),
                f'{100 * row.advantage:+.1f}',
                '-'
                if row.low is None or row.high is None
                else f'{100 * row.low:+.1f} to {100 * row.high:+.1f}',
            ]
            for row in analysis.agents
        ],
        needs='the columns agent_a and agent_b, and a scored pair of an agent and a VLA',
    )
    _section(
        'Halves of the sites, ranked apart',
        ['sites', 'splits', 'pairs preserved', 'at worst', 'Spearman'],
        [
            [
                s.sites,
                s.splits,
                percent(s.preserved_share),
                percent(s.lowest_share),
                _two(s.spearman),
            ]
            for s in filter(None, [analysis.site_split])
        ],
        needs='two sites that share two policies',
    )
    _section(
        'Agreement with the full ranking, replaying fewer pairs',
        ['pairs', *analysis.by_trials],
        [
            [points[0].pairs, *(percent(point.mean) for point in points)]
            for points in zip(*analysis.by_trials.values(), strict=True)
        ],
        needs='20 pairs',
    )
    if analysis.by_trials:
        show_notes(["A rule's lead may be this file's luck; `colosseum plan` compares them."])
    _section(
        f'Each method against {reference}',
        ['method', 'Spearman', 'pairs preserved', 'Pearson', 'MMRV'],
        [
            [
                *(method, _two(found.spearman), f'{found.preserved_pairs:g} of {found.pairs}'),
                *('-' if found.pearson is None else f'{found.pearson:.3f}', f'{found.mmrv:.3g}'),
            ]
            for method, found in analysis.rankings.items()
        ],
        needs='two policies that are in both rankings',
    )
    if analysis.board.estimate.group.any():
        show_notes(['These agreements include the order between groups, which is not known.'])


def _section(
    title: str, headers: Sequence[str], rows: Sequence[Sequence[object]], needs: str, names: int = 1
) -> None:
    show_heading(title)
    if rows:
        show_table(headers, rows, names)
    else:
        show_notes([f'Not available: this needs {needs}.'])


def _two(correlation: float | None) -> str:
    return '-' if correlation is None else f'{correlation:.2f}'
