"""The fast fits against NUTS: the largest difference over eight policies, in rating points."""

import sys
from functools import partial

import numpy as np

from bench.ranking.common import Settings, abilities, show, simulate, timed
from bench.ranking.literal import literal_dcr
from rc_ranking import Results, fit, rank
from rc_ranking.arrays import Floats
from rc_ranking.models.estimate import CENTRE, POINTS_PER_LOGIT
from rc_ranking.models.two_models import find_anchor

# Method, pairs, whether one policy never succeeds, and pairs to a task.
CASES = (
    ('dcr', 100, False, 1),
    ('dcr', 100, True, 1),
    ('dcr', 1900, False, 1),
    ('dcr-graded', 100, False, 1),
    ('dcr-graded', 100, True, 1),
    ('dcr-graded', 1900, False, 1),
    ('dcr-graded', 1900, False, 25),
    ('dcr', 1900, False, 25),
    ('dcr', 1900, True, 1),
    ('dcr-graded', 1900, True, 1),
)


def run(settings: Settings) -> None:
    rows = []
    for method, pairs, hopeless, repeats in CASES:
        case = f'{pairs} pairs' + ', one never succeeds' * hopeless
        case += f', tasks run {repeats} times' * (repeats > 1)
        rng = settings.rng(case)
        ability = abilities(rng)
        ability[0] -= 12 * hopeless
        results = simulate(ability, pairs, rng, repeats=repeats, harder=-ability.mean())
        (reference, mixing), _, slow = timed(partial(_nuts, results, method))
        (board,), _, fast = timed(partial(rank, results, method))
        ratings = sorted(board.ratings, key=lambda rating: rating.policy)
        ours = np.transpose([(r.rating, r.low, r.high) for r in ratings])
        error = np.abs(ours - _summary(reference))
        figures = (f'{error[0].max():.1f}', f'{error[1:].max():.1f}', f'{fast:.3f}', f'{slow:.0f}')
        rows.append([method, case, *figures, mixing])
        print(*rows[-1], sep='; ', file=sys.stderr)
    show(['method', 'case', 'means', 'ends', 'fit CPU s', 'NUTS CPU s', 'reference'], rows)


def _nuts(results: Results, method: str) -> tuple[Floats, str]:
    if method == 'dcr':
        return literal_dcr(results), 'literal'
    exact = fit(results, method, exact=True)
    assert exact.convergence
    anchor = find_anchor(fit(results), fit(results, 'dcr'))  # as `rank --exact` does
    return anchor.applied(exact).samples(), f'--exact, R-hat {exact.convergence.r_hat:.3f}'


def _summary(draws: Floats) -> Floats:
    ends = np.quantile(draws, [0.025, 0.975], axis=0)
    return CENTRE + POINTS_PER_LOGIT * np.vstack([draws.mean(axis=0), ends])
