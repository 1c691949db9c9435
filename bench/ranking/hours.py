"""An operator's hours until the order is right, at 280 s a scene and 80 s a rollout."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bench.ranking import common
from bench.ranking.common import Settings, show, with_error, with_spread
from bench.ranking.efficiency import TARGET, VARIANTS
from bench.ranking.scenes import COSTS, ResampledScenes, drawn_scenes, quick_state, real_scenes
from rc_ranking import Estimate, MatchState, Results, agreement, fit, rank
from rc_ranking.analysis.concordance import scores_of, share_in_order
from rc_ranking.analysis.planning import matched_run
from rc_ranking.analysis.simulation import SimulatedArena
from rc_ranking.arrays import Floats, Ints
from rc_ranking.models.estimate import CENTRE, POINTS_PER_LOGIT

HOUR = 3600
TARGET_MMRV = 0.025
COVERAGE_RUNS = 120


@dataclass(frozen=True)
class Contender:
    name: str
    method: str
    rule: str
    most: int
    hours: tuple[float, ...]
    """On both sides of where it reaches the target."""
    runs: int
    hidden: tuple[str, ...] = ()
    """Columns that it is not shown."""
    ends_early: bool = False


# The paper's model has no offsets for sites or eras. The first contender is the yardstick.
_NO_OFFSETS = ('site', 'time')
_REAL = (5, 7.5, 11)
ON_REAL_SCENES = (
    Contender("pairs, the paper's model", 'dcr', 'uniform', 2, (25, 38, 56), 800, _NO_OFFSETS),
    Contender('pairs, btd', 'btd', 'uniform', 2, (20, 30, 45), 1000),
    Contender('pairs, our defaults', 'dcr-graded', 'order-aware', 2, (11, 16, 24), 150),
    Contender('scenes of all seven', 'dcr-graded', 'uniform', 7, _REAL, 400),
    Contender('scenes of all seven, mean progress', 'progress', 'uniform', 7, _REAL, 400),
    Contender('scenes, our defaults', 'dcr-graded', 'order-aware', 8, _REAL, 400),
    Contender('scenes of up to four', 'dcr-graded', 'order-aware', 4, (6, 9, 13), 150),
    Contender('scenes that end early', 'dcr-graded', 'order-aware', 8, _REAL, 150, ends_early=True),
)
ARENAS = 400
ON_SIMULATED_ARENAS = (
    Contender("the paper's protocol", 'dcr', 'paper', 2, (125, 190, 290), ARENAS, _NO_OFFSETS),
    Contender('scenes of all eight', 'dcr-graded', 'uniform', 8, (19, 28, 42), ARENAS),
    Contender('scenes, our defaults', 'dcr-graded', 'order-aware', 8, (19, 28, 42), ARENAS),
)
_MOST_TRIALS = 2400


def run(settings: Settings) -> None:
    _real(settings)
    for variant, flaws in VARIANTS:
        errors, covered = [], []
        for contender in ON_SIMULATED_ARENAS:
            shares, coverage = [], []
            # Every contender gets the same policies, sites and tasks.
            for rng in settings.rngs(variant, contender.runs):
                ability = common.abilities(rng)
                arena = SimulatedArena(ability, _MOST_TRIALS, rng, flaws=flaws, sides=8)
                truth = dict(zip(arena.policies, arena.ability.tolist(), strict=True))
                fits = list(_fits(contender, arena, rng))
                shares.append([share_in_order(estimate, truth) for _, estimate in fits])
                if _wants_coverage(contender, coverage):
                    ratings = {name: CENTRE + POINTS_PER_LOGIT * truth[name] for name in truth}
                    coverage.append(_coverage(fits[1][0], ratings))
            errors.append(shares)
            covered.append(coverage)
        _report(variant, ON_SIMULATED_ARENAS, errors, covered, common.needed_for_order, TARGET)


def _real(settings: Settings) -> None:
    if (whole := real_scenes()) is None:
        print("Skipped: ROBOARENA_SCENES does not name RoboArena's scenes.csv.\n")
        return
    mean_progress = scores_of(fit(whole, 'progress'))
    # Resampling without end would give the board of many copies of the file.
    (board,) = rank(whole.take(np.tile(np.arange(len(whole)), 20)))
    ratings = {rating.policy: rating.rating for rating in board.ratings}
    errors, covered = [], []
    for contender in ON_REAL_SCENES:
        violations, coverage = [], []
        for rng in settings.rngs('real scenes', contender.runs):
            fits = list(_fits(contender, ResampledScenes(whole, 500, rng), rng))
            violations.append([agreement(scores_of(e), mean_progress).mmrv for _, e in fits])
            if _wants_coverage(contender, coverage) and contender.hours == _REAL:
                coverage.append(_coverage(fits[1][0], ratings))
        errors.append(violations)
        covered.append(coverage)
    _report('real scenes', ON_REAL_SCENES, errors, covered, common.crossing, TARGET_MMRV)


def _fits(
    contender: Contender, arena: SimulatedArena | ResampledScenes, rng: np.random.Generator
) -> Iterator[tuple[Results, Estimate]]:
    """The results and their fit, at each of the contender's hours."""
    method, rule, most = contender.method, contender.rule, contender.most
    stops = [hours * HOUR for hours in contender.hours]

    def shown(sides: Ints) -> Results:
        return common.without(arena.run(sides), contender.hidden)

    def learn(sides: Ints) -> MatchState:
        return quick_state(shown(sides))

    count = len(arena.policies)
    if most == 2:
        sizes = [round(stop / COSTS.seconds(2)) for stop in stops]
        yield from matched_run(arena.policies, shown, sizes, method, rule, rng, None, 0.35)
        return
    if rule == 'uniform':
        everyone = rng.permuted(np.tile(np.arange(count), (_MOST_TRIALS, 1)), axis=1)
        tables = iter([everyone[: round(stop / COSTS.seconds(count))] for stop in stops])
    else:
        shorten = None
        if contender.ends_early and isinstance(arena, ResampledScenes):
            shorten = arena.until_two_agree
        tables = drawn_scenes(arena.policies, learn, stops, rng, rule, most, shorten=shorten)
    for results in map(shown, tables):
        yield results, fit(results, method)


def _wants_coverage(contender: Contender, so_far: list[float]) -> bool:
    return contender.most > 2 and contender.method == 'dcr-graded' and len(so_far) < COVERAGE_RUNS


def _coverage(results: Results, truth: dict[str, float]) -> float:
    (board,) = rank(results)
    return float(np.mean([r.low <= truth[r.policy] <= r.high for r in board.ratings]))


def _report(
    title: str,
    contenders: Sequence[Contender],
    errors: Sequence[list[list[float]]],
    covered: Sequence[list[float]],
    needed: Callable[[Sequence[float], Floats, float], Floats],
    target: float,
) -> None:
    hours = []
    for contender, runs in zip(contenders, errors, strict=True):
        # Contenders with as many runs share each resample. The first is the sample itself.
        resamples = np.random.default_rng(0).integers(len(runs), size=(1000, len(runs)))
        curves = np.array(runs)[np.vstack([np.arange(len(runs)), resamples])].mean(axis=1)
        hours.append(needed(contender.hours, curves, target))
    rows = [
        [
            contender.name,
            len(runs),
            with_spread(own, 1),
            with_spread(hours[0] / own, 2),
            with_error(coverage) if coverage else '',
        ]
        for contender, runs, own, coverage in zip(contenders, errors, hours, covered, strict=True)
    ]
    show([title, 'runs', 'hours', 'times fewer', 'intervals cover %'], rows)
