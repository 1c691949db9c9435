"""Draws the fine-tune track's scores as PNG files, with matplotlib."""

import math
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rc_cli.output.fine_tune_tables import suite_title
from rc_cli.output.plots import add_legend_below, file_stem, save_figure
from rc_ranking import FineTuneScores, TaskScore
from rc_ranking.fine_tune.suites import Suite

_MOST_TASKS, _MOST_POLICIES = 24, 20


def save_plots(scores: FineTuneScores, folder: Path) -> Iterator[Path]:
    stems: list[str] = []
    for suite in scores.suites:
        stem = file_stem(suite.embodiment, suite.kind, stems)
        title = suite_title(suite.embodiment, suite.kind)
        for name, draw, shown in (
            ('scores', _draw_scores, True),
            ('reachability', _draw_reachability, any(task.reachability for task in suite.tasks)),
            ('conditions', _draw_conditions, any(task.conditions for task in suite.tasks)),
        ):
            if shown:
                yield save_figure(draw, suite, title, folder / f'{stem}-{name}.png')


def _policies(suite: Suite) -> list[str]:
    return [mean.policy for mean in suite.means[:_MOST_POLICIES]]


def _panels(
    suite: Suite, height: float, spare: int = 0
) -> tuple[Figure, list[tuple[Axes, list[TaskScore]]]]:
    """Make a panel for each task, after `spare` empty ones."""
    policies = _policies(suite)
    shown = (task for task in suite.tasks if task.policy in policies)
    tasks = [list(group) for _, group in groupby(shown, lambda task: task.task)][:_MOST_TASKS]
    tasks = [*([] for _ in range(spare)), *tasks]
    columns = min(3, len(tasks))
    rows = math.ceil(len(tasks) / columns)
    figure = Figure((2 + 3.6 * columns, 1.2 + height * rows), layout='constrained')
    panels = []
    for index, scores in enumerate(tasks, 1):
        axes = figure.add_subplot(rows, columns, index)
        axes.set_title(scores[0].task[:40] if scores else '', fontsize='medium')
        panels.append((axes, scores))
    return figure, panels


def _name_rows(axes: Axes, policies: list[str]) -> None:
    axes.set_yticks(range(len(policies)), [name[:30] for name in policies])
    axes.set_ylim(len(policies) - 0.5, -0.5)


def _draw_scores(suite: Suite) -> Figure:
    policies = _policies(suite)
    figure, panels = _panels(suite, 0.9 + 0.4 * len(policies), spare=1)
    overall = panels[0][0]
    overall.set_title('mean of the tasks', fontsize='medium', fontweight='bold')
    for row, mean in enumerate(suite.means[:_MOST_POLICIES]):
        if mean.missing:
            overall.text(0.5, row, 'incomplete', ha='center', va='center', color='grey')
    for axes, tasks in panels:
        scores = tasks or suite.means[:_MOST_POLICIES]
        for index, measure in enumerate(('progress', 'success')):
            rows = [policies.index(score.policy) + 0.3 * index - 0.15 for score in scores]
            low, middle, high = (
                np.array([getattr(score, measure + end) for score in scores], dtype=float)
                for end in ('_low', '', '_high')
            )
            axes.hlines(rows, low, high, color=f'C{index}')
            axes.plot(middle, rows, 'os'[index], color=f'C{index}', label=measure)
        _name_rows(axes, policies)
        axes.set_xlim(-0.03, 1.03)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    add_legend_below(figure, handles=overall.lines, title='with 95% intervals', ncols=2)
    return figure


def _draw_reachability(suite: Suite) -> Figure:
    policies = _policies(suite)
    figure, panels = _panels(suite, 2.8)
    lines = {}
    for axes, tasks in panels:
        for task in (task for task in tasks if task.reachability):
            index = policies.index(task.policy)
            (lines[index],) = axes.step(
                [0, *(point.progress for point in task.reachability)],
                [1, *(point.share for point in task.reachability)],
                where='pre',
                color=f'C{index}',
                linestyle=('-', '--', '-.', ':')[index % 4],
            )
        axes.set(xlim=(0, 1), ylim=(-0.03, 1.03), xlabel='progress of at least')
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.supylabel('share of trials', fontsize='medium')
    add_legend_below(
        figure,
        handles=[lines[index] for index in sorted(lines)],
        labels=[policies[index][:30] for index in sorted(lines)],
        ncols=min(5, 1 + len(panels)),
    )
    return figure


def _draw_conditions(suite: Suite) -> Figure:
    policies = _policies(suite)
    figure, panels = _panels(suite, 1 + 0.4 * len(policies))
    for axes, tasks in panels:
        count = max((c.number for task in tasks for c in task.conditions), default=1)
        grid = np.full((len(policies), count), np.nan)
        for task in tasks:
            for condition in (c for c in task.conditions if c.trials):
                y, x = policies.index(task.policy), condition.number - 1
                share = grid[y, x] = condition.missed / condition.trials
                colour = 'white' if share > 0.6 else 'black'
                axes.text(x, y, f'{100 * share:.0f}', ha='center', va='center', color=colour)
        axes.imshow(grid, cmap='Reds', vmin=0, vmax=1, aspect='auto')
        axes.set_xticks(range(count), [str(number + 1) for number in range(count)])
        _name_rows(axes, policies)
    figure.supxlabel('% of trials that missed each condition', fontsize='medium')
    return figure
