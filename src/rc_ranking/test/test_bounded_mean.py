"""Run as a program, it prints the figures of docs/benchmarks.md."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from rc_ranking.fine_tune.bounded_mean import bounded_mean

pytestmark = pytest.mark.quick

TRIALS = 25


def exact_coverage(conditions, cases):
    """Over every possible record of one task, for random distributions of its scores."""
    levels = np.linspace(0, 1, conditions + 1)
    slots = TRIALS + conditions
    counts = np.diff([(-1, *bars, slots) for bars in combinations(range(slots), conditions)]) - 1
    _, low, high = np.transpose(
        [bounded_mean(levels.repeat(count), np.ones(TRIALS)) for count in counts]
    )
    rng = np.random.default_rng(0)
    orders = stats.multinomial.logpmf(counts, TRIALS, np.full(len(levels), 1 / len(levels)))
    orders += TRIALS * np.log(len(levels))
    coverage = []
    for evenness in np.resize([0.1, 0.3, 1, 5], cases):
        chances = rng.dirichlet(np.full(len(levels), evenness))
        mean = chances @ levels
        covers = (low <= mean + 1e-9) & (mean - 1e-9 <= high)
        coverage.append(np.exp(orders + counts @ np.log(chances + 1e-300)) @ covers)
    return np.array(coverage)


def simulated_coverage(trials, rates, runs):
    """Of the mean over tasks with these numbers of trials and success rates."""
    weights = np.repeat(1 / np.array(trials), trials)
    records = np.random.default_rng(0).random((runs, len(weights))) < np.repeat(rates, trials)
    _, low, high = np.transpose([bounded_mean(1.0 * record, weights) for record in records])
    return ((low <= np.mean(rates)) & (np.mean(rates) <= high)).mean()


@pytest.mark.parametrize('successes', [0, 1, 12, 24, 25])
def test_a_success_rate_has_the_clopper_pearson_interval(successes):
    expected = stats.binomtest(successes, TRIALS).proportion_ci()
    found = bounded_mean(1.0 * (np.arange(TRIALS) < successes), np.ones(TRIALS))
    assert found == pytest.approx((successes / TRIALS, *expected), abs=1e-6)


def test_equal_scores_leave_room_for_a_rare_other_one():
    unseen = 1 - 0.025 ** (1 / TRIALS)
    found = bounded_mean(np.full(TRIALS, 0.25), np.ones(TRIALS))
    assert found == pytest.approx((0.25, 0.25 - 0.25 * unseen, 0.25 + 0.75 * unseen), abs=1e-6)


@pytest.mark.parametrize('conditions', [1, 2, 3])
def test_a_task_keeps_its_coverage(conditions):
    assert exact_coverage(conditions, 400).min() >= 0.95


MEANS = [
    ([25] * 5, [0.5] * 5),
    ([25] * 5, [0.02] * 5),
    ([25] * 5, [0, 0, 0.5, 0.98, 1]),
    ([25, 25, 25, 25, 3], [1, 1, 1, 1, 0.6]),
    ([5, 10, 25, 50, 100], [0.3] * 5),
    ([1] * 5, [0.5] * 5),
]


@pytest.mark.parametrize(('trials', 'rates'), MEANS)
def test_a_mean_over_tasks_keeps_its_coverage(trials, rates):
    runs = 2000
    noise = np.sqrt(0.95 * 0.05 / runs)
    assert simulated_coverage(trials, rates, runs) >= 0.95 - 3 * noise


if __name__ == '__main__':
    for conditions in range(1, 6):
        found = exact_coverage(conditions, 2000)
        print(f'{conditions} conditions: least {found.min():.1%}, median {np.median(found):.1%}')
    for case in MEANS:
        print(*case, f'{simulated_coverage(*case, 20_000):.1%}')
