"""The best of five policies, looking after every scene, beside a round robin of pairs.

All runs advance at once, through the library's own bets and rules. The first with a verdict is then
repeated with `Study`, which must stop at the same scene and name the same policy.
"""

import math
from functools import cache, partial
from itertools import combinations, cycle

import numpy as np

from bench.ranking.common import Settings, show, with_error
from rc_ranking import Question, Study
from rc_ranking.arrays import Bools, Floats, Ints, sigmoid
from rc_ranking.comparison.betting import tallied_wealth
from rc_ranking.comparison.question import THRESHOLD, is_out, is_settled, winner

SCENE, ROLLOUT = 280 / 3600, 80 / 3600
"""In hours."""
POLICIES = tuple('abcde')
PAIRS = list(combinations(range(len(POLICIES)), 2))
DIFFERENCES = np.array([-1.0, 0.0, 1.0])
MOST_SCENES = 3000
REPEATED = 1


def run(settings: Settings) -> None:
    _hours(settings)
    _errors(settings)
    _forecasts(settings)


def _hours(settings: Settings) -> None:
    rows = []
    for rates in ((0.7, 0.5, 0.5, 0.5, 0.5), (0.7, 0.6, 0.5, 0.4, 0.3), (0.9, 0.7, 0.6, 0.3, 0.1)):
        success = _outcomes(settings, 'hours', rates, 300, MOST_SCENES)
        _, hours, named = _study(Question('best', POLICIES, 0), success)
        plain, dropping = (_round_robin(success, drop) for drop in (False, True))
        with_margin = _study(Question('best', POLICIES, 0.1), success)[1]
        ratio = hours.mean() / plain.mean()
        error = (hours - ratio * plain).std(ddof=1) / plain.mean() / math.sqrt(len(hours))
        times = [with_error(way, 1) for way in (hours, plain, dropping, with_margin)]
        rows.append([_label(rates), with_error(named != 0), f'{ratio:.3f} ± {error:.3f}', *times])
    ways = ['hours', 'round robin', 'dropping the beaten', 'margin 0.1']
    show(['success %', 'wrong or none %', 'share of round robin', *ways], rows)


def _errors(settings: Settings) -> None:
    """With no margin, naming one of several equal policies is wrong."""
    rows = []
    for rates, margin in (
        ((0.5, 0.5, 0.5, 0.5, 0.5), 0),
        ((0.1, 0.1, 0.1, 0.1, 0.1), 0),
        ((0.5, 0.5, 0.1, 0.1, 0.1), 0),
        ((0.551, 0.45, 0.45, 0.45, 0.45), 0.1),
        ((0.551, 0.45, 0.1, 0.1, 0.1), 0.1),
        ((0.5, 0.5, 0.5, 0.5, 0.5), 0.1),
    ):
        success = _outcomes(settings, f'errors {margin}', rates, 400, 1000)
        scenes, _, named = _study(Question('best', POLICIES, margin), success)
        behind = max(rates) - np.array(rates)[named]
        wrong = (named >= 0) & ((behind > margin) | (margin == 0))
        ended = [with_error(named >= 0), f'{np.median(scenes):.0f}']
        rows.append([_label(rates), margin, with_error(wrong), *ended])
    show(['success %', 'margin', 'wrong %', 'ended in 1,000 scenes %', 'median scenes'], rows)


def _forecasts(settings: Settings) -> None:
    question, rng = Question('best', POLICIES, 0.1), settings.rng('best of five forecasts')
    rates = rng.uniform(0.2, 0.8, (max(2, round(200 * settings.effort)), 1, len(POLICIES)))
    success = _draw(rng, rates, MOST_SCENES)
    ends, rows = _study(question, success)[0], []
    for scenes in (11, 41):
        said, right, ratios = [], [], []
        for index in np.flatnonzero(ends > scenes):
            study = _replay(question, success[index, :scenes])
            answer = study.answer()
            said.append(answer.chance)
            right.append(answer.policy == POLICIES[rates[index].argmax()])
            ratios.append((ends[index] - scenes) / (study.outlook().remaining or np.inf))
        spread = ', '.join(f'{ratio:.2f}' for ratio in np.quantile(ratios, [0.1, 0.5, 0.9]))
        rows.append([scenes, with_error(np.array(said, float)), with_error(right), spread])
    ratio = 'scenes needed / forecast (10%, 50%, 90%)'
    show(['after scenes', 'guess said to be right %', 'was right %', ratio], rows)


def _label(rates: tuple[float, ...]) -> str:
    return ', '.join(f'{100 * rate:g}' for rate in rates)


def _outcomes(
    settings: Settings, purpose: str, rates: tuple[float, ...], runs: int, scenes: int
) -> Bools:
    shape = (max(2, round(runs * settings.effort)), 1, len(rates))
    rng = settings.rng(f'best of five {purpose} {rates}')
    return _draw(rng, np.broadcast_to(rates, shape), scenes)


def _draw(rng: np.random.Generator, rates: Floats, scenes: int) -> Bools:
    """Successes at [run, scene, policy]. Scenes differ by a logit; `rates` are the means."""
    grid = np.linspace(-8, 8, 801)
    weights = np.exp(-(grid**2) / 2)
    ability = np.interp(rates, sigmoid(grid[:, None] - grid) @ weights / weights.sum(), grid)
    chance = sigmoid(ability - rng.normal(size=(len(rates), scenes, 1)))
    return rng.random(chance.shape) < chance


def _study(question: Question, success: Bools) -> tuple[Ints, Floats, Ints]:
    """Each run's scenes, hours, and the policy that it named or else -1."""
    runs, most, count = success.shape
    scenes, hours, named = np.zeros(runs, int), np.zeros(runs), np.full(runs, -1)
    going, drawn = np.arange(runs), np.ones((runs, count), bool)
    counts = np.zeros((runs, count, count, 3), int)
    for scene in range(most):
        scenes[going] += 1
        hours[going] += SCENE + ROLLOUT * drawn.sum(axis=1)
        scores = success[going, scene].astype(int)
        met = (drawn[:, :, None] & drawn[:, None, :])[..., None]
        worst = scores.min(1, where=drawn, initial=1) - scores.max(1, where=drawn, initial=0)
        blind = counts + met * (worst[:, None, None, None] == DIFFERENCES)
        counts += met * ((scores[:, :, None] - scores[:, None, :])[..., None] == DIFFERENCES)
        evidence = cache(partial(tallied_wealth, DIFFERENCES, blind))
        done = is_settled(question, evidence)
        named[going[done]] = winner(question, partial(tallied_wealth, DIFFERENCES, counts[done]))
        drawn = ~is_out(evidence(0))
        drawn[drawn.sum(axis=1) < 2] = True
        going, drawn, counts = going[~done], drawn[~done], counts[~done]
        if not len(going):
            break
    for index in np.flatnonzero(named >= 0)[:REPEATED]:
        before, study = (_replay(question, success[index, : scenes[index] - n]) for n in (1, 0))
        stops = before.outlook().stop, study.outlook().stop
        if stops != (False, True) or study.answer().policy != POLICIES[named[index]]:
            raise AssertionError(f'Study disagrees with run {index}')
    return scenes, hours, named


def _replay(question: Question, success: Bools) -> Study:
    rng = np.random.default_rng(0)
    scenes: list[dict[str, float | None]] = []
    for scores in success:
        drawn = Study(question, scenes).next_policies(rng)
        scenes.append({name: float(scores[POLICIES.index(name)]) for name in drawn})
    return Study(question, scenes)


def _round_robin(success: Bools, drop: bool) -> Floats:
    """Hours until `compare`, with Bonferroni's correction, has all policies but one beaten.

    A win is kept once it is shown, and the winner need not have beaten each rival itself.
    """
    runs, most, count = success.shape
    needed, rng = math.log(THRESHOLD * len(PAIRS)), np.random.default_rng(0)
    counts = np.zeros((runs, count, count, 3), int)
    beaten, hours = np.zeros((runs, count), bool), np.zeros(runs)
    for _, (a, b) in zip(range(2 * most * len(PAIRS)), cycle(PAIRS), strict=False):
        going = beaten.sum(axis=1) < count - 1
        if not going.any():
            return hours
        going = np.flatnonzero(going & ~(drop & (beaten[:, a] | beaten[:, b])))
        hours[going] += SCENE + 2 * ROLLOUT
        scores = success[going, rng.integers(most, size=len(going))].astype(int)
        counts[going, a, b, 1 + scores[:, a] - scores[:, b]] += 1
        beaten[going, b] |= tallied_wealth(DIFFERENCES, counts[going, a, b], 0) >= needed
        beaten[going, a] |= tallied_wealth(-DIFFERENCES, counts[going, a, b], 0) >= needed
    raise AssertionError('a round robin did not end: raise MOST_SCENES')
