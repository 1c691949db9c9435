"""Draws an analysis as PNG files, with matplotlib."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import NullFormatter, PercentFormatter

from rc_cli.output.tables import board_title
from rc_ranking import Analysis

# Names are text, even with dollar signs in them.
_STYLE: Any = {'text.parse_math': False, 'axes.spines.top': False, 'axes.spines.right': False}
_MOST_CATEGORIES = 30

Shown = TypeVar('Shown')


def save_plots(analyses: Sequence[Analysis], folder: Path) -> Iterator[Path]:
    stems: list[str] = []
    for analysis in analyses:
        board = analysis.board
        stem = file_stem(board.embodiment, board.kind, stems)
        for name, draw, shown in (
            ('ratings', _draw_ratings, board.ratings),
            ('difficulty', _draw_difficulty, analysis.by_difficulty),
            ('categories', _draw_categories, analysis.by_category),
            ('agents', _draw_agents, analysis.agents),
            ('trials', _draw_trials, analysis.by_trials),
            ('agreement', _draw_agreement, analysis.rankings),
        ):
            if shown:
                yield save_figure(draw, analysis, board_title(board), folder / f'{stem}-{name}.png')


def file_stem(embodiment: str | None, kind: str, taken: list[str]) -> str:
    """Make a safe start for a board's file names, and add it to those `taken`."""
    stem = re.sub(r'\W+', '-', f'{embodiment or "board"}-{kind}'[-80:]).strip('-')
    if stem in taken:
        stem = f'{stem}-{len(taken) + 1}'
    taken.append(stem)
    return stem


def save_figure(draw: Callable[[Shown], Figure], shown: Shown, title: str, path: Path) -> Path:
    with rc_context(_STYLE):
        figure = draw(shown)
        figure.suptitle(title)
        figure.savefig(path, dpi=130)
    return path


def add_legend_below(figure: Figure, **options: Any) -> None:
    """Put a legend under the panels. Ubuntu 24.04's matplotlib 3.6 has no "outside" locations."""
    legend = figure.legend(loc='lower center', frameon=False, **options)
    top = legend.get_window_extent().y1 / figure.bbox.height
    figure.set_layout_engine(ConstrainedLayoutEngine(rect=(0, top, 1, 1 - top)))


def _figure_with_rows(names: Sequence[str]) -> tuple[Figure, Axes]:
    figure = Figure((8, 1.7 + 0.4 * len(names)), layout='constrained')
    axes = figure.add_subplot()
    axes.set_yticks(range(len(names)), [name[:40] for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    return figure, axes


def _figure_of_shares(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure((7, 4.2), layout='constrained')
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure, axes


def _draw_ratings(analysis: Analysis) -> Figure:
    names = [rating.policy for rating in analysis.board.ratings]
    figure, axes = _figure_with_rows(names)
    if analysis.board.estimate.group.any():
        groups = [f'group {rating.group}' for rating in analysis.board.ratings]
        axes.secondary_yaxis('right').set_ticks(range(len(names)), groups)
        axes.set_title('No result connects the groups: compare within each.', fontsize='medium')
    for index, board in enumerate(filter(None, (analysis.board, analysis.board.dcr))):
        rows = [names.index(rating.policy) + 0.25 * index for rating in board.ratings]
        low, middle, high = np.transpose([(r.low, r.rating, r.high) for r in board.ratings])
        axes.hlines(rows, low, high, color=f'C{index}')
        axes.plot(middle, rows, 'os'[index], color=f'C{index}', label=board.method)
    axes.set_xlabel('rating, with its 95% interval')
    add_legend_below(figure, ncols=2)
    return figure


def _draw_difficulty(analysis: Analysis) -> Figure:
    figure, axes = _figure_of_shares('rated difficulty', 'mean of all rollouts')
    rows = analysis.by_difficulty
    for measure, style in (('progress', 'o-'), ('success', 's--')):
        means = np.array([getattr(row, measure) for row in rows], dtype=float)
        axes.plot([row.difficulty for row in rows], means, style, label=measure, clip_on=False)
    axes.set(xticks=range(1, 11), ylim=(0, 1))
    axes.legend(frameon=False)
    return figure


def _draw_categories(analysis: Analysis) -> Figure:
    policies = [rating.policy for rating in analysis.board.ratings]
    rollouts: dict[str, int] = {}
    for row in analysis.by_category:
        rollouts[row.category] = rollouts.get(row.category, 0) + row.trials
    categories = sorted(rollouts, key=rollouts.__getitem__, reverse=True)[:_MOST_CATEGORIES]
    size = (4 + 0.5 * len(categories), 3 + 0.9 * len(policies))
    figure = Figure(size, layout='constrained')
    panels = figure.subplots(3, sharex=True)
    for axes, measure in zip(panels, ('relative_score', 'progress', 'success'), strict=True):
        grid = np.full((len(policies), len(categories)), np.nan)
        for row in analysis.by_category:
            value = getattr(row, measure)
            if row.category in categories and value is not None:
                y, x = policies.index(row.policy), categories.index(row.category)
                grid[y, x] = value
                colour = 'white' if value > 0.6 else 'black'
                axes.text(x, y, f'{100 * value:.0f}', ha='center', va='center', color=colour)
        axes.imshow(grid, cmap='Blues', vmin=0, vmax=1, aspect='auto')
        axes.set_title(f'{measure.replace("_", " ")} (%)', fontsize='medium')
        axes.set_yticks(range(len(policies)), [name[:40] for name in policies])
    labels = [f'{name[:30]} ({rollouts[name]} rollouts)' for name in categories]
    panels[-1].set_xticks(range(len(categories)), labels, rotation=40, ha='right')
    return figure


def _draw_agents(analysis: Analysis) -> Figure:
    rows = analysis.agents
    figure, axes = _figure_with_rows([row.agent or 'all agents' for row in rows])
    low, lead, high = 100 * np.array([(r.low, r.advantage, r.high) for r in rows], dtype=float).T
    axes.axvline(0, color='grey', linewidth=1)
    axes.hlines(range(len(rows)), low, high)
    axes.plot(lead, range(len(rows)), 'o')
    axes.set_xlabel('lead over the paired VLA in percentage points, with its 95% interval')
    return figure


def _draw_trials(analysis: Analysis) -> Figure:
    replayed = f'{analysis.board.counted.unit}s replayed'
    figure, axes = _figure_of_shares(replayed, "policy pairs in the full ranking's order")
    for (rule, points), marker in zip(analysis.by_trials.items(), 'os^', strict=False):
        pairs, mean, low, high = np.transpose([(p.pairs, p.mean, p.low, p.high) for p in points])
        axes.plot(pairs, mean, f'{marker}-', label=rule)
        axes.fill_between(pairs, low, high, alpha=0.12)
    axes.set_xscale('log')
    axes.set_xticks(pairs, [f'{size:.0f}' for size in pairs])
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.legend(frameon=False, title='rule (bands hold 8 in 10 replays)', loc='lower right')
    return figure


def _draw_agreement(analysis: Analysis) -> Figure:
    method = analysis.board.method
    reference = 'the reference' if method in analysis.rankings else method
    shares = {
        f'{name} against {reference}': a.preserved_share for name, a in analysis.rankings.items()
    }
    if analysis.site_split:
        shares['one half of the sites against the other'] = analysis.site_split.preserved_share
    figure, axes = _figure_with_rows(list(shares))
    bars = axes.barh(range(len(shares)), list(shares.values()), height=0.6)
    axes.bar_label(bars, [f'{share:.0%}' for share in shares.values()], padding=3)
    axes.set(xlim=(0, 1), xlabel='policy pairs in the same order')
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure
