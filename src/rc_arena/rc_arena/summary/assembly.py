"""Puts a summary together. It is plain data, which `dataclasses.asdict` makes fit for JSON."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rc_arena.summary.conditions import Conditions, conditions_of
from rc_arena.summary.policies import PolicyFigures, figures_of
from rc_arena.summary.runs import Run, grouped
from rc_arena.summary.scenes import DifferingScene, differing_scenes
from rc_arena.summary.subject import Subject
from rc_arena.summary.tasks import TaskTable, task_table
from rc_arena.summary.verdict import Verdict, verdict_of
from rc_ranking import Kind
from rc_ranking.arrays import Floats
from rc_ranking.comparison.measures import time_score
from rc_ranking.labels import name_key

# Takes an operator's words out of a summary's JSON.
WITHOUT_WORDS = {'tasks': None, 'conditions': None, 'scenes': (), 'quoted': ()}


@dataclass(frozen=True)
class Summary:
    """Holds all that the report shows but its videos and plots. A part with no data is blank.

    Only `tasks`, `conditions` and `scenes` hold words that an operator wrote.
    """

    embodiment: str | None
    kind: Kind
    question: int | None
    trials: int
    rollouts: int
    same_scenes: bool  # every policy ran on every scene
    verdict: Verdict
    baseline: str | None
    policies: tuple[PolicyFigures, ...]  # the best mean score first
    measure: str  # the score in `tasks` and `scenes`
    leader: str  # the policy that the verdict or the best guess speaks for
    tasks: TaskTable | None
    conditions: Conditions | None
    scenes: tuple[DifferingScene, ...]
    quoted: tuple[str, ...]  # for each of those words, a trial that has them
    left_out: tuple[str, ...]


def summarise(subject: Subject) -> Summary:
    """Work out a summary, in a time that grows with the number of rollouts and no faster."""
    runs, (answer, found) = subject.runs, subject.answer()
    measure, scores = _scores(runs, found.measure, subject.time_limit)
    by_policy, short = grouped(runs, lambda run: run.policy), _short_names(found.policies)
    means = _means(runs, scores)
    names = {p: short[p] for p in sorted(by_policy, key=lambda policy: -means.get(policy, -1))}
    leader = answer.reference if answer.guess == 'worse' and answer.reference else answer.policy
    baseline = subject.baseline if subject.baseline in names else None
    if baseline:
        pairs = [(policy, baseline) for policy in names if policy != baseline]
    else:
        pairs = [(leader, policy) for policy in names if policy != leader]
    compared = next((pair for pair in pairs if leader in pair), ())
    trials = len({run.trial for run in runs})
    tasks, conditions = task_table(runs, scores, names, pairs), conditions_of(runs, names)
    scenes = differing_scenes(runs, scores, names, compared)
    return Summary(
        embodiment=runs[0].embodiment,
        kind=runs[0].kind,
        question=subject.question,
        trials=trials,
        rollouts=len(runs),
        same_scenes=len(runs) == trials * len(names),
        verdict=verdict_of(answer, found, short),
        baseline=baseline and names[baseline],
        policies=tuple(figures_of(by_policy[policy], name) for policy, name in names.items()),
        measure=measure,
        leader=short[leader],
        tasks=tasks,
        conditions=conditions,
        scenes=scenes,
        quoted=_quoted(runs, tasks, conditions, scenes),
        left_out=subject.left_out,
    )


def _scores(runs: Sequence[Run], measure: str, time_limit: float | None) -> tuple[str, Floats]:
    """Return each rollout's score on the verdict's measure, or on progress if none has that."""

    def column(field: str) -> Floats:
        return np.array([getattr(run, field) for run in runs], dtype=float)

    if time_limit is not None:
        return measure, time_score(column('success'), column('seconds'), time_limit)
    scores = column(measure)
    return ('progress', column('progress')) if np.isnan(scores).all() else (measure, scores)


def _means(runs: Sequence[Run], scores: Floats) -> dict[str, float]:
    policies, known = np.array([run.policy for run in runs]), ~np.isnan(scores)
    names, codes = np.unique(policies[known], return_inverse=True)
    means = np.bincount(codes, scores[known]) / np.bincount(codes)
    return dict(zip(names.tolist(), means.tolist(), strict=True))


def _quoted(
    runs: Sequence[Run],
    tasks: TaskTable | None,
    conditions: Conditions | None,
    scenes: Sequence[DifferingScene],
) -> tuple[str, ...]:
    words: list[str | None] = [row.task for row in tasks.rows] if tasks else []
    if conditions:
        words += [each.condition for each in conditions.stumbles]
        for task in conditions.tasks:
            words += [task.task, *(row.condition for row in task.rows)]
    source = {text: run.trial for run in runs for text in (run.task, *run.conditions)}
    return tuple(sorted({*(source[text] for text in words), *(scene.trial for scene in scenes)}))


def _short_names(policies: Iterable[str]) -> dict[str, str]:
    bare = {policy: policy.rpartition('@')[0] or policy for policy in policies}
    uses = Counter(map(name_key, [*bare.values(), *(p for p in bare if bare[p] != p)]))
    return {policy: name if uses[name_key(name)] == 1 else policy for policy, name in bare.items()}
