"""Designs and policies that mislead a naive ranking, at 1,600 pairs."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bench.ranking.common import Settings, abilities, saved, show, simulate, with_error
from rc_ranking import Results, fit, rank, read_results
from rc_ranking.analysis.concordance import share_in_order
from rc_ranking.analysis.simulation import (
    MODEL_WRONG,
    NO_FLAWS,
    Flaws,
    SimulatedArena,
    balanced_sides,
)
from rc_ranking.arrays import Floats
from rc_ranking.labels import Labels

PAIRS = 1600
Design = Callable[[Floats, np.random.Generator, Flaws], Results]


def drift(ability: Floats, rng: np.random.Generator, flaws: Flaws) -> Results:
    """Three eras. In each, two stronger policies replace two, and tasks get 0.75 logits harder.

    It is read from a file in which only the dates show the eras.
    """
    era = np.arange(PAIRS) * 3 // PAIRS
    sides = np.argsort(ability)[balanced_sides(4, PAIRS, rng) + 2 * era[:, None]]
    arena = SimulatedArena(ability, PAIRS, rng, flaws=flaws, harder=0.75 * era)
    with saved(arena.run(sides)) as path:
        return read_results(path)


def ladder(ability: Floats, rng: np.random.Generator, flaws: Flaws) -> Results:
    """Each policy meets only the next weaker one, on tasks that get 0.5 logits harder each time."""
    step = np.arange(PAIRS) * (len(ability) - 1) // PAIRS
    arena = SimulatedArena(ability, PAIRS, rng, flaws=flaws, harder=0.5 * (step - step.mean()))
    return arena.run(np.argsort(ability)[step[:, None] + [0, 1]])


def harsh_sites(ability: Floats, rng: np.random.Generator, flaws: Flaws) -> Results:
    """Half of 124 small sites are 1.5 logits harsher, and run only the five best policies."""
    site = rng.integers(124, size=PAIRS)
    sides = np.argsort(ability)[balanced_sides(5, PAIRS, rng) + 3 * (site % 2)[:, None]]
    arena = SimulatedArena(ability, PAIRS, rng, flaws=flaws, harder=1.5 * (site % 2))
    return replace(arena.run(sides), site=Labels.of(map(str, site)))


def run(settings: Settings) -> None:
    rows = []
    for design in (drift, ladder, harsh_sites):
        for variant, flaws in (('model holds', NO_FLAWS), ('model wrong', MODEL_WRONG)):
            name = f'{design.__name__.replace("_", " ")}, {variant}'
            runs = [_orders(design, flaws, rng) for rng in settings.rngs(name, 100)]
            rows.append([name, *map(with_error, np.transpose(runs))])
    methods = ['dcr-graded', 'the same, undated', 'dcr', "the paper's model", 'btd', 'progress']
    show(['true order %', *methods], rows)

    rows = []
    for name, fumbles in (('none', 0.0), ('the best fumbles 60% of its successes', 0.6)):
        alarms = [_alarm(fumbles, rng) for rng in settings.rngs(name, 50)]
        rows.append([name, with_error(alarms)])
    show(['policy that cannot finish', 'boards that say the models disagree %'], rows)


def _orders(design: Design, flaws: Flaws, rng: np.random.Generator) -> list[float]:
    ability = abilities(rng)
    results = design(ability, rng, flaws)
    truth = dict(zip(sorted(results.policies), ability.tolist(), strict=True))
    undated = replace(results, time=np.full(PAIRS, np.nan))
    no_offsets = replace(results, pool=Labels.of(['all'] * PAIRS), site=Labels.blank(PAIRS))
    fits = [fit(results), fit(undated), fit(results, 'dcr'), fit(no_offsets, 'dcr')]
    fits += [fit(results, 'btd'), fit(results, 'progress')]
    return [share_in_order(estimate, truth) for estimate in fits]


def _alarm(fumbles: float, rng: np.random.Generator) -> bool:
    ability = abilities(rng)
    results = simulate(ability, PAIRS, rng)
    lost = (results.policy.codes == ability.argmax()) & (rng.random((PAIRS, 2)) < fumbles)
    lost &= results.success == 1
    progress = results.progress - lost / results.condition_count[:, None]
    success = np.where(lost, 0, results.success)
    return rank(replace(results, progress=progress, success=success))[0].models_disagree
