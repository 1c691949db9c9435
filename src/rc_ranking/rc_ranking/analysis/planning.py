"""Estimates how many pairs a ranking needs, by simulation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rc_ranking.analysis.concordance import share_in_order
from rc_ranking.analysis.simulation import SimulatedArena, balanced_sides
from rc_ranking.arrays import Floats, Ints
from rc_ranking.errors import ResultsError
from rc_ranking.integrity.outliers import screen
from rc_ranking.labels import name_key
from rc_ranking.match_state import DEFAULT_RULE, MatchState
from rc_ranking.matchmaking import draw_cell, pair_chances
from rc_ranking.models.estimate import POINTS_PER_LOGIT, Estimate
from rc_ranking.models.methods import DEFAULT_METHOD, fit
from rc_ranking.results import Results

_DRAWS_PER_UPDATE = 200


@dataclass(frozen=True)
class CurvePoint:
    """Holds the simulated agreement after one number of pairs."""

    pairs: int
    mean: float
    """The share of policy pairs in the right order, over the runs."""
    low: float
    """One run in ten did worse than this, and one in ten better than `high`."""
    high: float


@dataclass(frozen=True)
class Plan:
    """Holds the number of pairs that reaches a target, and the curve behind it."""

    target: float
    pairs: int | None
    """Until the mean agreement reaches the target; None if that is beyond the curve."""
    standard_error: int | None
    curve: tuple[CurvePoint, ...]


@dataclass(frozen=True, eq=False)
class Field:
    """Holds what is believed of the policies' true abilities, in logits, and of the tasks."""

    mean: Floats
    covariance: Floats
    harder: float = 0.0
    """Logits added to every task of the synthetic arena."""
    unrecorded: tuple[str, ...] = ()
    """Columns of Results that the lab leaves blank, and so the simulation too."""

    @classmethod
    def normal(cls, policies: int = 8, spread: float = 104) -> 'Field':
        """Describe policies whose true ratings have the standard deviation `spread`, in points."""
        return cls(np.zeros(policies), (spread / POINTS_PER_LOGIT) ** 2 * np.eye(policies))

    @classmethod
    def like(cls, results: Results, embodiment: str | None = None) -> 'Field':
        """Take one board's posterior, with tasks of the same mean score, scored the same way."""
        boards = [
            (name, part)
            for name, _, part in results.by_board()
            if embodiment is None or name_key(name or '') == name_key(embodiment)
        ]
        if len({name for name, _ in boards}) != 1:
            names = ', '.join(results.embodiment.names) or 'none'
            raise ResultsError(f'name one embodiment with ranked pairs; the results have: {names}')
        part = screen(boards[0][1])[0]
        estimate, unrecorded = fit(part), _unrecorded(part)
        gaps = np.isnan(part.progresses()[part.present]).any()
        graded = 'progress' not in unrecorded and not gaps
        measure = 'progress' if graded else 'success'
        seen = part.successes() if measure == 'success' else part.progresses()
        if np.isnan(seen).all():
            return cls(estimate.mean, estimate.covariance, unrecorded=unrecorded)
        shifts, means = np.linspace(5, -7, 13), []
        for shift in shifts:
            rng = np.random.default_rng(0)
            arena = SimulatedArena(estimate.mean, 3000, rng, sites=1, harder=shift)
            simulated = arena.run(balanced_sides(len(part.policies), 3000, rng))
            means.append(getattr(simulated, measure).mean())
        harder = float(np.interp(np.nanmean(seen), means, shifts))
        return cls(estimate.mean, estimate.covariance, harder, unrecorded)

    @property
    def policies(self) -> int:
        return len(self.mean)


def _unrecorded(results: Results) -> tuple[str, ...]:
    """List what most pairs lack. Progress that is only ever 0 or 1 says no more than success."""
    partial = ((results.progress > 0) & (results.progress < 1)).any()
    failed = results.present & (results.successes() != 1)
    columns = {
        'progress': results.progress[failed] if partial else np.full(1, np.nan),
        'success': results.successes()[results.present],
        'preference': results.preference[results.present],
        'difficulty': results.difficulty,
        'condition_count': results.condition_count,
    }
    return tuple(name for name, values in columns.items() if np.isnan(values).mean() > 0.5)


def plan(
    field: Field,
    target: float = 0.9,
    *,
    method: str = DEFAULT_METHOD,
    rule: str = DEFAULT_RULE,
    runs: int = 60,
    most_pairs: int = 5000,
) -> Plan:
    """Simulate arenas until, on average, `target` of the policy pairs are in true order."""
    if field.policies < 2 or runs < 2 or most_pairs < 1:
        raise ResultsError('a plan needs two policies, two runs and a pair')
    if not 0.5 < target < 1:
        raise ResultsError(f'the target is a share between 0.5 and 1, not {target}')
    sizes = checkpoints(min(field.policies, most_pairs), most_pairs)
    arenas = []
    for rng in np.random.default_rng(0).spawn(runs):
        ability = rng.multivariate_normal(field.mean, field.covariance, check_valid='ignore')
        arena = SimulatedArena(ability, most_pairs, rng, sites=1, harder=field.harder)
        arenas.append(agreement_run(arena, sizes, method, rule, rng, field.unrecorded))
    shares: list[list[float]] = []
    for step in zip(*arenas, strict=True):
        shares.append(list(step))
        if len(shares) > 1 and np.mean(shares[-2]) >= target:
            break
    table, reached = np.transpose(shares), sizes[: len(shares)]
    pairs, error = pairs_needed(reached, table, target)
    return Plan(target, pairs, error, curve(reached, table))


def checkpoints(first: int, last: int, growth: float = 1.5) -> list[int]:
    steps = int(np.ceil(np.log(last / first) / np.log(growth))) + 1
    return sorted(set(np.geomspace(first, last, steps).round().astype(int).tolist()))


def curve(sizes: Sequence[int], shares: Floats) -> tuple[CurvePoint, ...]:
    """Summarise a table of runs by sizes."""
    return tuple(
        CurvePoint(size, float(column.mean()), *np.quantile(column, [0.1, 0.9]).tolist())
        for size, column in zip(sizes, shares.T, strict=True)
    )


def crossing(sizes: Sequence[int], mean: Floats, target: float) -> float:
    """Find where a curve first reaches the target, on a log scale; infinite if it never does."""
    best = np.maximum.accumulate(mean)
    if best[-1] < target:
        return float('inf')
    end = int((best >= target).argmax()) + 1
    span = slice(max(0, end - 2), end)
    return float(np.exp(np.interp(target, best[span], np.log(sizes)[span])))


def pairs_needed(
    sizes: Sequence[int], shares: Floats, target: float
) -> tuple[int | None, int | None]:
    """Find the crossing of the runs' mean, and its standard error by the bootstrap."""
    needed = crossing(sizes, shares.mean(axis=0), target)
    if np.isinf(needed):
        return None, None
    picks = np.random.default_rng(0).integers(len(shares), size=(300, len(shares)))
    resampled = [min(crossing(sizes, shares[p].mean(axis=0), target), sizes[-1]) for p in picks]
    return round(needed), round(float(np.std(resampled)))


def agreement_run(
    arena: SimulatedArena,
    sizes: Sequence[int],
    method: str,
    rule: str,
    rng: np.random.Generator,
    unrecorded: Sequence[str] = (),
) -> Iterator[float]:
    """Yield the share of policy pairs in true order, at each size."""

    def run(sides: Ints) -> Results:
        results = arena.run(sides)
        blank: dict[str, Any] = {name: getattr(results, name) * np.nan for name in unrecorded}
        return replace(results, **blank)

    truth = dict(zip(arena.policies, arena.ability.tolist(), strict=True))
    for _, estimate in matched_run(arena.policies, run, sizes, method, rule, rng):
        yield share_in_order(estimate, truth)


def matched_run(
    policies: Sequence[str],
    run: Callable[[Ints], Results],
    sizes: Sequence[int],
    method: str,
    rule: str,
    rng: np.random.Generator,
    supply: Floats | None = None,
    refit_share: float = 0.25,
) -> Iterator[tuple[Results, Estimate]]:
    """Draw pairs by a rule, and yield the results and their fit at each size.

    `run` gives the results of all sides so far. `supply` limits how often each two can meet.
    An arena refits after each result. To save time, the rule here sees new results only when they
    have grown by `refit_share`, and by ten; until then they are open.
    """
    if rule == 'uniform' and supply is None:
        schedule = balanced_sides(len(policies), sizes[-1], rng)
        for results in (run(schedule[:size]) for size in sizes):
            yield results, fit(results, method)
        return
    left = None if supply is None else supply.copy()
    sides: list[tuple[int, int]] = []
    state = MatchState()
    for size in sizes:
        while len(sides) < size:
            batch = max(10, round(len(sides) * refit_share))
            if len(sides) + 1.5 * batch > size:
                batch = size - len(sides)
            open_pairs: list[tuple[str, str]] = []
            for turn in range(batch):
                # Late in a long run one more pair hardly changes the chances.
                if left is not None or turn % (1 + len(sides) // _DRAWS_PER_UPDATE) == 0:
                    allowed = None if left is None else left > 0
                    chances = pair_chances(state, policies, open_pairs, rule, allowed)
                a, b = draw_cell(chances, rng)
                if left is not None:
                    left[[a, b], [b, a]] -= 1
                sides.append((a, b))
                open_pairs.append((policies[a], policies[b]))
            results = run(np.array(sides))
            estimate = fit(results, method) if len(sides) == size else None
            # Only the order-aware rule reads the fit, and it reads the default method's.
            if rule != 'order-aware':
                state = MatchState.from_results(results, estimate or fit(results, 'btd'))
            elif method == DEFAULT_METHOD:
                state = MatchState.from_results(results, estimate)
            else:
                state = MatchState.from_results(results)
        assert estimate is not None
        yield results, estimate
