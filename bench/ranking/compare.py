"""Winners named within 200 trials each, looking after every trial."""

import math

import numpy as np
from scipy.stats import binom

from bench.ranking.common import Settings, show, with_error
from rc_ranking.arrays import Floats
from rc_ranking.betting import paired_wealth, unpaired_wealth
from rc_ranking.comparison import THRESHOLD

TRIALS = 200


def run(settings: Settings) -> None:
    rows = []
    for chances in ((0.5, 0.5), (0.1, 0.1), (0.7, 0.4)):
        runs = [
            (rng.random((TRIALS, 2)) < chances).astype(float)
            for rng in settings.rngs(f'compare {chances}', 400)
        ]
        for name, test in (('pairs', _pairs), ('rollouts', _rollouts), ('sign test', _sign_test)):
            stops = np.array([test(scores) for scores in runs])
            wrong = stops != 0 if chances[0] == chances[1] else stops < 0
            found = '-' if chances[0] == chances[1] else with_error(stops > 0)
            median = '-' if found == '-' else f'{np.median(stops[stops > 0]):.0f}'
            rows.append(
                [f'{chances[0]:.0%} v {chances[1]:.0%}', name, with_error(wrong), found, median]
            )
    show(['success', 'test', 'false winners %', 'found %', 'median trials'], rows)


def _pairs(scores: Floats) -> int:
    """The trial at which a winner is first named: negative for the second policy, 0 for none."""
    lead = scores[:, 0] - scores[:, 1]
    for count in range(1, TRIALS + 1):
        sign = 1 if lead[:count].sum() > 0 else -1
        if paired_wealth(sign * lead[:count])(0) >= math.log(THRESHOLD):
            return sign * count
    return 0


def _rollouts(scores: Floats) -> int:
    for count in range(1, TRIALS + 1):
        first, second = scores[:count].T
        sign = 1 if first.sum() > second.sum() else -1
        if unpaired_wealth([(first, second) if sign > 0 else (second, first)])(0) >= math.log(
            THRESHOLD
        ):
            return sign * count
    return 0


def _sign_test(scores: Floats) -> int:
    """The usual fixed-size test, misused by looking after every trial."""
    lead = scores[:, 0] - scores[:, 1]
    won, lost = np.cumsum(lead > 0), np.cumsum(lead < 0)
    looks = np.flatnonzero(2 * binom.cdf(np.minimum(won, lost), won + lost, 0.5) < 0.05)
    return int((looks[0] + 1) * np.sign(won - lost)[looks[0]]) if len(looks) else 0
