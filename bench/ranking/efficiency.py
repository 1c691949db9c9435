"""Pairs until 90% of policy pairs are in true order, and how often 95% intervals cover."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bench.ranking.common import (
    Settings,
    abilities,
    needed_for_order,
    show,
    with_error,
    with_spread,
    without,
)
from rc_ranking import Estimate, Results, fit
from rc_ranking.analysis.concordance import share_in_order
from rc_ranking.analysis.planning import matched_run
from rc_ranking.analysis.simulation import MODEL_WRONG, NO_FLAWS, Flaws, SimulatedArena
from rc_ranking.arrays import Floats, Ints
from rc_ranking.models.two_models import find_anchor


@dataclass(frozen=True)
class Contender:
    method: str
    rule: str
    sizes: tuple[int, ...]
    """On both sides of where it reaches the target."""
    without: tuple[str, ...] = ()
    """Columns that it is not shown."""

    def __str__(self) -> str:
        return ', '.join([self.method, self.rule, *(f'no {name}' for name in self.without)])


OURS = Contender('dcr-graded', 'order-aware', (200, 252, 317, 400, 504, 635, 800))
GRADED = Contender('dcr-graded', 'uniform', (250, 500, 1000))
UNCOUNTED = replace(GRADED, without=('condition_count',))
DCR = Contender('dcr', 'uniform', (800, 1600, 3200))
# The paper's model has no offsets for sites or eras.
PAPER = Contender('dcr', 'paper', (800, 1131, 1600, 2263, 3200), without=('site', 'time'))
CONTENDERS = (
    OURS,
    GRADED,
    DCR,
    PAPER,
    Contender('btd', 'uniform', (500, 1000, 2000)),
    Contender('progress', 'uniform', (350, 700, 1400)),
    Contender('elo', 'uniform', (1600, 3200)),
    UNCOUNTED,
)
SAVINGS = ((GRADED, DCR), (UNCOUNTED, DCR), (OURS, PAPER), (OURS, GRADED), (PAPER, DCR))
VARIANTS = (('model holds', NO_FLAWS), ('model wrong', MODEL_WRONG))
ARENAS = 2000
TARGET = 0.9
REFIT_SHARE = 0.04
COVERAGE_AT = (400, 1600)
COVERAGE_ARENAS = 120


@dataclass(frozen=True)
class Run:
    in_order: list[float]
    """At the contender's sizes."""
    covered: list[float]
    """At COVERAGE_AT, or empty."""


def run(settings: Settings) -> None:
    with ProcessPoolExecutor() as pool:
        for variant, flaws in VARIANTS:
            rngs = settings.rngs(variant, ARENAS)
            with_coverage = [index < COVERAGE_ARENAS for index in range(len(rngs))]
            arenas = list(pool.map(partial(contest, flaws), rngs, with_coverage))
            report(f'{variant}, {len(arenas)} arenas', arenas)


def contest(flaws: Flaws, rng: np.random.Generator, with_coverage: bool) -> dict[Contender, Run]:
    """Every contender on one arena: the same policies, sites and tasks."""
    arena = SimulatedArena(abilities(rng), max(DCR.sizes), rng, flaws=flaws)
    truth = dict(zip(arena.policies, arena.ability.tolist(), strict=True))
    runs = {}
    for contender in CONTENDERS:
        # Not spawn(): under NumPy 1, a generator loses its seed on the way to another process.
        draws = np.random.default_rng(rng.integers(2**63))
        method, rule = contender.method, contender.rule
        intervals = COVERAGE_AT if with_coverage and method.startswith('dcr') else ()
        stops = sorted({*contender.sizes, *intervals})
        shown = partial(_shown, arena, contender.without)
        found = matched_run(arena.policies, shown, stops, method, rule, draws, None, REFIT_SHARE)
        fits = dict(zip(stops, found, strict=True))
        runs[contender] = Run(
            [share_in_order(fits[size][1], truth) for size in contender.sizes],
            [_coverage(*fits[size], method, arena.ability) for size in intervals],
        )
    return runs


def _shown(arena: SimulatedArena, hidden: tuple[str, ...], sides: Ints) -> Results:
    return without(arena.run(sides), hidden)


def report(title: str, arenas: list[dict[Contender, Run]]) -> None:
    # All contenders ran on the same arenas, so they share each resample. The first is the sample.
    resamples = np.random.default_rng(0).integers(len(arenas), size=(1000, len(arenas)))
    picks = np.vstack([np.arange(len(arenas)), resamples])
    needed, rows = {}, []
    for contender in CONTENDERS:
        sizes = contender.sizes
        runs = [arena[contender] for arena in arenas]
        curves = np.array([one.in_order for one in runs])[picks].mean(axis=1)
        count = f'over {sizes[-1]}'
        if curves[0, -1] >= TARGET:
            needed[contender] = needed_for_order(sizes, curves, TARGET)
            count = with_spread(needed[contender], 0)
        covered = np.transpose([one.covered for one in runs if one.covered])
        rows.append([contender, count, *map(with_error, covered)])
    show([title, 'pairs to 90%', *(f'cover % at {size}' for size in COVERAGE_AT)], rows)
    rows = [
        [ours, theirs, with_spread(needed[theirs] / needed[ours], 2)]
        for ours, theirs in SAVINGS
        if ours in needed and theirs in needed
    ]
    show([title, 'against', 'times fewer pairs'], rows)


def _coverage(results: Results, estimate: Estimate, method: str, truth: Floats) -> float:
    if method == 'dcr-graded':  # as a board does, without fitting it again
        estimate = find_anchor(estimate, fit(results, 'dcr')).applied(estimate)
    low, high = np.quantile(estimate.samples(), [0.025, 0.975], axis=0)
    return float(((low <= truth) & (truth <= high)).mean())
