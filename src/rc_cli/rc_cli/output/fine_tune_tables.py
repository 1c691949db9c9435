"""Prints the fine-tune track's scores, and a ledger's trials."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby, starmap
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rc_cli.ledger_options import trial_marks, trial_outcome
from rc_cli.output.loading import load_fine_tune
from rc_cli.output.tables import percent, show_heading, show_json, show_notes, show_table
from rc_ranking import FineTuneScores, Kind, Rollout, TaskScore
from rc_ranking.fine_tune.suites import Suite
from rc_ranking.fine_tune.task_scores import Scores

if TYPE_CHECKING:
    from rc_arena.ledger.ended import EndedTrial

_LEVELS = (0.25, 0.5, 0.75, 1)
_FIGURES = ('trials', 'stops', 'progress', '95% interval', 'success', '95% interval')


def show_finetune(path: Path, as_json: bool) -> None:
    """Score a ledger or a fine-tune file, and print its tables."""
    show_scores(load_fine_tune(path), as_json)


def show_scores(scores: FineTuneScores, as_json: bool) -> None:
    if as_json:
        show_json(scores.as_dict())
        return
    if not scores.suites:
        click.echo('There are no trials on task cards to score.')
    for suite in scores.suites:
        _show_suite(suite)
    notes = [
        f"Kendall's W across {', '.join(map(str, c.embodiments))}{_mark(c.kind)} is "
        f'{_figure(c.kendall_w, ".4f")}, by the {c.measure} of the {len(c.policies)} policies that '
        'are complete on each.'
        for c in scores.concordance
    ]
    if scores.open_track:
        show_heading('Agreement with the open track')
        rows = [
            [
                *(suite_title(found.embodiment, found.kind), found.measure, found.policies),
                *(_figure(found.spearman, '.2f'), f'{found.preserved_pairs:g} of {found.pairs}'),
            ]
            for found in scores.open_track
        ]
        show_table(['robot', 'by', 'policies', 'Spearman', 'pairs preserved'], rows, names=2)
    elif scores.suites:
        notes.append(
            'Agreement with the open track needs its results, in the ledger or from --against, '
            'for two complete policies on the same robot.'
        )
    show_notes([*notes, *scores.notes])


def show_trials(trials: Sequence[tuple['EndedTrial', Rollout]], as_json: bool) -> None:
    if as_json:
        documents = []
        for trial, rollout in trials:
            document = trial_marks(trial) | {'veiled': not trial.named} | asdict(rollout)
            document['side'] = trial.sides[0].side
            document |= {'date': trial.drawn_at.isoformat(), 'policy': rollout.policy or None}
            documents.append(document)
        show_json({'trials': documents})
        return
    headers = ['id', 'drawn (UTC)', 'campaign', 'card', 'kind', 'outcome', 'policy', 'met', 'score']
    if any(trial.sides[0].side != 'A' for trial, _ in trials):
        headers.append('side')
    rows = [row[: len(headers)] for row in starmap(_trial_row, trials)]
    show_table(headers, rows, names=len(headers))


def suite_title(embodiment: str | None, kind: Kind) -> str:
    return f'{embodiment or "Fine-tune track"}{_mark(kind)}'


def _show_suite(suite: Suite) -> None:
    title = suite_title(suite.embodiment, suite.kind)
    show_heading(f'{title}: means, with each task weighing the same')
    rows = [
        [mean.policy, mean.tasks, *_figures(mean, 'incomplete' if mean.missing else '-')]
        for mean in suite.means
    ]
    show_table(['policy', 'tasks', *_FIGURES], rows)
    incomplete = [mean for mean in suite.means if mean.missing]
    if incomplete:
        show_notes(f'{mean.policy} lacks {", ".join(mean.missing)}.' for mean in incomplete)
    show_heading(f'{title}: tasks')
    rows = [[task.task, task.policy, *_figures(task)] for task in suite.tasks]
    show_table(['task', 'policy', *_FIGURES], rows, names=2)
    curves = [task for task in suite.tasks if task.reachability]
    if curves:
        show_heading(f'{title}: share of trials with at least this progress')
        rows = [[t.task, t.policy, *(percent(t.reached(at)) for at in _LEVELS)] for t in curves]
        show_table(['task', 'policy', *map(percent, _LEVELS)], rows, names=2)
    for name, of_task in groupby(suite.tasks, lambda task: task.task):
        ticked = [task for task in of_task if task.conditions]
        if ticked:
            show_heading(f'{title}, {name}: trials that missed a condition, safety stops aside')
            _show_conditions(ticked)


def _show_conditions(tasks: Sequence[TaskScore]) -> None:
    wording = {c.number: c.condition for task in tasks for c in task.conditions}
    missed = [{c.number: f'{c.missed} of {c.trials}' for c in task.conditions} for task in tasks]
    rows = [
        [f'{number}. {wording[number] or ""}', *(counts.get(number, '-') for counts in missed)]
        for number in sorted(wording)
    ]
    show_table(['condition', *(task.policy for task in tasks)], rows, wrap=50)


def _figures(scores: Scores, gap: str = '-') -> list[object]:
    cells: list[object] = [scores.trials, scores.safety_stops]
    for mean, low, high in (
        (scores.progress, scores.progress_low, scores.progress_high),
        (scores.success, scores.success_low, scores.success_high),
    ):
        if mean is None or low is None or high is None:
            cells += [gap, '-']
        else:
            cells += [f'{mean:.1%}', f'{100 * low:.0f}-{high:.0%}']
    return cells


def _trial_row(trial: 'EndedTrial', rollout: Rollout) -> list[object]:
    met = [str(number) for number, (_, met) in enumerate(rollout.conditions, 1) if met]
    score = 'success' if rollout.success else percent(rollout.progress)
    return [
        *((rollout.id or '')[:12], f'{rollout.date:%Y-%m-%d %H:%M}', rollout.campaign or '-'),
        *(rollout.task, rollout.kind, trial_outcome(trial), rollout.policy or '(block open)'),
        *(','.join(met) or 'none', 'safety stop' if rollout.safety_stop else score),
        trial.sides[0].side,
    ]


def _mark(kind: Kind) -> str:
    return '' if kind == 'real' else f' ({kind})'


def _figure(value: float | None, style: str) -> str:
    return 'undefined' if value is None else format(value, style)
