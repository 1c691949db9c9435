"""Verdicts when looking after every trial: on two policies, as planned, and the best of five."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.stats import binom

from bench.ranking import best_of_five
from bench.ranking.common import Settings, show, with_error
from rc_ranking import Question, Results, Rollouts, compare
from rc_ranking.arrays import Floats
from rc_ranking.comparison.betting import one_task_wealth, tallied_wealth
from rc_ranking.comparison.budget import budget
from rc_ranking.labels import Labels

TRIALS = 200
LEAST_LEAD = 2.65
"""In standard errors. A winner needs about 3."""


def run(settings: Settings) -> None:
    _two_policies(settings)
    _plans(settings)
    best_of_five.run(settings)


def _plans(settings: Settings) -> None:
    """How often `compare` has its verdict by the number that `plan --success` gives."""
    rows = []
    for chances in ((0.7, 0.5), (0.9, 0.5), (0.95, 0.8), (0.3, 0.1)):
        row: list[object] = [f'{chances[0]:.0%} v {chances[1]:.0%}']
        for paired in (True, False):
            trials = budget(Question('better', ('a', 'b'), 0), *chances, paired=paired).trials
            assert trials is not None
            found = [
                _ever_wins((rng.random((trials, 2)) < chances).astype(float), paired)
                for rng in settings.rngs(f'plan {chances} {paired}', 400)
            ]
            row += [trials, with_error(found)]
        rows.append(row)
    show(['success', 'planned pairs', 'verdict %', 'planned unpaired', 'verdict %'], rows)


def _ever_wins(scores: Floats, paired: bool) -> bool:
    """Whether the first policy wins. To save time, `compare` gets only the most promising look."""
    if paired:
        values = np.array([-1.0, 0.0, 1.0])
        counts = (scores[:, :1] - scores[:, 1:] == values).cumsum(axis=0)
        promise = tallied_wealth(values, counts, 0)
    else:
        values = np.array([0.0, 1.0])
        counts = (scores[:, :, None] == values).cumsum(axis=0)
        promise = one_task_wealth(values, counts[:, 0], counts[:, 1], 0)
    trials = (_pairs if paired else _rollouts)(scores[: promise.argmax() + 1])
    return compare(trials, 'a', 'b').better == 'a'


def _two_policies(settings: Settings) -> None:
    rows = []
    tests: dict[str, Callable[[Floats], int]] = {
        'pairs': partial(_first_winner, paired=True),
        'rollouts': partial(_first_winner, paired=False),
        'sign test': _sign_test,
    }
    for chances in ((0.5, 0.5), (0.1, 0.1), (0.7, 0.4)):
        runs = [
            (rng.random((TRIALS, 2)) < chances).astype(float)
            for rng in settings.rngs(f'compare {chances}', 400)
        ]
        for name, test in tests.items():
            stops = np.array([test(scores) for scores in runs])
            wrong = stops != 0 if chances[0] == chances[1] else stops < 0
            found = '-' if chances[0] == chances[1] else with_error(stops > 0)
            median = '-' if found == '-' else f'{np.median(stops[stops > 0]):.0f}'
            rows.append(
                [f'{chances[0]:.0%} v {chances[1]:.0%}', name, with_error(wrong), found, median]
            )
    show(['success', 'test', 'false winners %', 'found %', 'median trials'], rows)


def _first_winner(scores: Floats, paired: bool) -> int:
    """The trial at which a winner is first named: negative for the second policy, 0 for none.

    To save time, small leads are not looked at, but for the largest: it checks that none counts.
    """
    difference, total = scores[:, 0] - scores[:, 1], scores.sum(axis=1).cumsum()
    unpaired = total * (1 - total / (2 * np.arange(1, len(scores) + 1)))
    variance = np.abs(difference).cumsum() if paired else unpaired
    lead = np.abs(difference.cumsum()) / np.sqrt(variance.clip(1e-9))
    largest_small = np.where(lead < LEAST_LEAD, lead, 0).argmax()
    for index in np.union1d(np.flatnonzero(lead >= LEAST_LEAD), largest_small).tolist():
        trials = (_pairs if paired else _rollouts)(scores[: index + 1])
        if better := compare(trials, 'a', 'b').better:
            if lead[index] < LEAST_LEAD:
                raise AssertionError(f'a lead of {lead[index]:.2f} won: lower LEAST_LEAD')
            return int(index + 1 if better == 'a' else -index - 1)
    return 0


def _pairs(success: Floats) -> Results:
    policy = Labels(np.tile([0, 1], (len(success), 1)), ('a', 'b'))
    return Results.from_columns(policy, success=success)


def _rollouts(success: Floats) -> Rollouts:
    zeros = np.zeros(success.size, dtype=np.int64)
    return Rollouts(
        policy=Labels(np.tile([0, 1], len(success)), ('a', 'b')),
        task=Labels(zeros, ('task',)),
        embodiment=Labels.blank(success.size),
        progress=np.full(success.size, np.nan),
        success=success.ravel(),
        seconds=np.full(success.size, np.nan),
        stopped=zeros > 0,
        rerun=zeros > 0,
        kind=zeros,
    )


def _sign_test(scores: Floats) -> int:
    """The usual fixed-size test, misused by looking after every trial."""
    lead = scores[:, 0] - scores[:, 1]
    won, lost = np.cumsum(lead > 0), np.cumsum(lead < 0)
    looks = np.flatnonzero(2 * binom.cdf(np.minimum(won, lost), won + lost, 0.5) < 0.05)
    return int((looks[0] + 1) * np.sign(won - lost)[looks[0]]) if len(looks) else 0
