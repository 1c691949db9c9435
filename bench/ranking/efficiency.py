"""Pairs until 90% of policy pairs are in true order, and how often 95% intervals cover."""

from dataclasses import dataclass

import numpy as np

from bench.ranking.common import Settings, abilities, show, with_error
from rc_ranking import Estimate, Results, fit
from rc_ranking.arrays import Floats
from rc_ranking.concordance import share_in_order
from rc_ranking.planning import matched_run
from rc_ranking.simulation import MODEL_WRONG, NO_FLAWS, Flaws, SimulatedArena
from rc_ranking.two_models import find_anchor

Contender = tuple[str, str]
TARGET = 0.9
# Sizes on both sides of where each reaches the target. The order-aware rule refits at each anyway.
SIZES = {
    ('dcr-graded', 'order-aware'): (200, 252, 317, 400, 504, 635, 800),
    ('dcr-graded', 'uniform'): (250, 500, 1000),
    ('dcr', 'uniform'): (800, 1600, 3200),
    ('dcr', 'paper'): (800, 1600, 3200),
    ('btd', 'uniform'): (500, 1000, 2000),
    ('progress', 'uniform'): (350, 700, 1400),
    ('elo', 'uniform'): (1600, 3200),
}
SAVINGS = (
    (('dcr-graded', 'uniform'), ('dcr', 'uniform')),
    (('dcr-graded', 'order-aware'), ('dcr', 'paper')),
    (('dcr-graded', 'order-aware'), ('dcr-graded', 'uniform')),
    (('dcr', 'paper'), ('dcr', 'uniform')),
)
VARIANTS = (('model holds', NO_FLAWS, 400), ('model wrong', MODEL_WRONG, 240))
COVERAGE_AT = (400, 1600)
COVERAGE_ARENAS = 120


@dataclass(frozen=True)
class Run:
    in_order: list[float]
    """At the contender's SIZES."""
    covered: list[float]
    """At COVERAGE_AT, or empty."""


def run(settings: Settings) -> None:
    for variant, flaws, count in VARIANTS:
        arenas = [
            contest(flaws, rng, with_coverage=index < COVERAGE_ARENAS)
            for index, rng in enumerate(settings.rngs(variant, count))
        ]
        report(f'{variant}, {len(arenas)} arenas', arenas)


def contest(flaws: Flaws, rng: np.random.Generator, with_coverage: bool) -> dict[Contender, Run]:
    """Every contender on one arena: the same policies, sites and tasks."""
    arena = SimulatedArena(abilities(rng), max(map(max, SIZES.values())), rng, flaws=flaws)
    truth = dict(zip(arena.policies, arena.ability.tolist(), strict=True))
    runs = {}
    for ((method, rule), sizes), draws in zip(SIZES.items(), rng.spawn(len(SIZES)), strict=True):
        intervals = COVERAGE_AT if with_coverage and method.startswith('dcr') else ()
        stops = sorted({*sizes, *intervals})
        found = matched_run(arena.policies, arena.run, stops, method, rule, draws)
        fits = dict(zip(stops, found, strict=True))
        runs[method, rule] = Run(
            [share_in_order(fits[size][1], truth) for size in sizes],
            [_coverage(*fits[size], method, arena.ability) for size in intervals],
        )
    return runs


def report(title: str, arenas: list[dict[Contender, Run]]) -> None:
    # All contenders ran on the same arenas, so they share each resample. The first is the sample.
    resamples = np.random.default_rng(0).integers(len(arenas), size=(1000, len(arenas)))
    picks = np.vstack([np.arange(len(arenas)), resamples])
    needed, rows = {}, []
    for contender, sizes in SIZES.items():
        runs = [arena[contender] for arena in arenas]
        curves = np.array([one.in_order for one in runs])[picks].mean(axis=1)
        count = f'over {sizes[-1]}'
        if curves[0, -1] >= TARGET:
            needed[contender] = _pairs_needed(sizes, curves)
            count = _with_spread(needed[contender], 0)
        covered = np.transpose([one.covered for one in runs if one.covered])
        rows.append([', '.join(contender), count, *map(with_error, covered)])
    show([title, 'pairs to 90%', *(f'cover % at {size}' for size in COVERAGE_AT)], rows)
    rows = [
        [', '.join(ours), ', '.join(theirs), _with_spread(needed[theirs] / needed[ours], 2)]
        for ours, theirs in SAVINGS
        if ours in needed and theirs in needed
    ]
    show([title, 'against', 'times fewer pairs'], rows)


def _pairs_needed(sizes: tuple[int, ...], curves: Floats) -> Floats:
    """Where a line through each curve meets the target, which is steadier than two points.

    With normal abilities and errors, tan(pi x the misordered share) is the ratio of their
    deviations, so its logarithm falls in a line with that of the pairs.
    """
    slope, intercept = np.polyfit(np.log(sizes), np.log(np.tan(np.pi * (1 - curves.T))), 1)
    needed: Floats = np.exp((np.log(np.tan(np.pi * (1 - TARGET))) - intercept) / slope)
    return needed


def _with_spread(resampled: Floats, digits: int) -> str:
    return f'{resampled[0]:.{digits}f} ± {resampled[1:].std():.{digits}f}'


def _coverage(results: Results, estimate: Estimate, method: str, truth: Floats) -> float:
    if method == 'dcr-graded':  # as a board does, without fitting it again
        estimate = find_anchor(estimate, fit(results, 'dcr')).applied(estimate)
    low, high = np.quantile(estimate.samples(), [0.025, 0.975], axis=0)
    return float(((low <= truth) & (truth <= high)).mean())
