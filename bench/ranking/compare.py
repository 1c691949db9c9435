"""Winners named within 200 trials each, looking after every trial."""

from collections.abc import Callable
from functools import cache, partial
from unittest.mock import patch

import numpy as np
from scipy.stats import binom

from bench.ranking.common import Settings, show, with_error
from rc_ranking import Results, Rollouts, compare
from rc_ranking.arrays import Floats
from rc_ranking.labels import Labels

TRIALS = 200


# The interval takes most of the time of a look, and has no part in the verdict.
@patch('rc_ranking.comparison.lower_bound', lambda *_: 0.0)
def run(settings: Settings) -> None:
    rows = []
    tests: dict[str, Callable[[Floats], int]] = {
        'pairs': partial(_first_winner, _pairs),
        'rollouts': partial(_first_winner, _rollouts),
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


def _first_winner(winner: Callable[[int, int, int, int], str | None], scores: Floats) -> int:
    """The trial at which a winner is first named: negative for the second policy, 0 for none."""
    first, second = scores.T.astype(bool)
    won, lost, both = np.cumsum([first & ~second, second & ~first, first & second], axis=1)
    # To save time, no look is taken at a lead under 2.5 standard errors; a winner needs about 3.
    for index in np.flatnonzero((won - lost) ** 2 > 6.25 * (won + lost)).tolist():
        if better := winner(index + 1, int(won[index]), int(lost[index]), int(both[index])):
            return int(index + 1 if better == 'a' else -index - 1)
    return 0


def _successes(count: int, won: int, lost: int, both: int) -> Floats:
    """The order of the rows makes no difference to `compare`, so verdicts are kept by counts."""
    outcomes = np.array([[1.0, 0], [0, 1], [1, 1], [0, 0]])
    return outcomes.repeat([won, lost, both, count - won - lost - both], axis=0)


@cache
def _pairs(count: int, won: int, lost: int, both: int) -> str | None:
    policy = Labels(np.tile([0, 1], (count, 1)), ('a', 'b'))
    results = Results.from_columns(policy, success=_successes(count, won, lost, both))
    return compare(results, 'a', 'b').better


@cache
def _rollouts(count: int, won: int, lost: int, both: int) -> str | None:
    zeros = np.zeros(2 * count, dtype=np.int64)
    rollouts = Rollouts(
        policy=Labels(np.tile([0, 1], count), ('a', 'b')),
        task=Labels(zeros, ('task',)),
        embodiment=Labels.blank(2 * count),
        progress=np.full(2 * count, np.nan),
        success=_successes(count, won, lost, both).ravel(),
        stopped=zeros > 0,
        kind=zeros,
    )
    return compare(rollouts, 'a', 'b').better


def _sign_test(scores: Floats) -> int:
    """The usual fixed-size test, misused by looking after every trial."""
    lead = scores[:, 0] - scores[:, 1]
    won, lost = np.cumsum(lead > 0), np.cumsum(lead < 0)
    looks = np.flatnonzero(2 * binom.cdf(np.minimum(won, lost), won + lost, 0.5) < 0.05)
    return int((looks[0] + 1) * np.sign(won - lost)[looks[0]]) if len(looks) else 0
