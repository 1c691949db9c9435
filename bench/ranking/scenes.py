"""Draws scenes as an arena would, and replays RoboArena's real ones."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rc_ranking import MOST_SIDES, Costs, Estimate, MatchState, Results, draw_scene, read_results
from rc_ranking.arrays import Ints
from rc_ranking.labels import Labels
from rc_ranking.models.dcr.laplace import find_mode
from rc_ranking.models.dcr.observations import observe
from rc_ranking.results import SIDE_COLUMNS

COSTS = Costs()
_REFIT_GROWTH, _REFIT_TRIALS = 0.35, 6


def drawn_scenes(
    policies: Sequence[str],
    learn: Callable[[Ints], MatchState],
    stops: Sequence[float],
    rng: np.random.Generator,
    rule: str = 'order-aware',
    most: int = MOST_SIDES,
    cost: Callable[[int], float] = COSTS.seconds,
    shorten: Callable[[int, list[int]], list[int]] | None = None,
) -> Iterator[Ints]:
    """Yield the sides of all trials so far, whenever their cost has reached a stop.

    An arena refits after each trial. To save time, the rule here learns of new results only when
    they have grown by 35%, and by six trials; until then they are open.
    `shorten` gives the sides of a trial that really run.
    """
    table = np.empty((0, most), dtype=np.int64)
    state, spent = MatchState(), 0.0
    unseen: list[list[str]] = []
    for stop in stops:
        # The trial that straddles a stop counts if most of it lies before.
        while spent + spent / max(1, len(table)) / 2 < stop:
            if len(unseen) >= max(_REFIT_TRIALS, _REFIT_GROWTH * (len(table) - len(unseen))):
                state, unseen = learn(table), []
            drawn = draw_scene(state, policies, unseen, rng, rule, most=most)
            sides = [policies.index(name) for name in drawn]
            sides = shorten(len(table), sides) if shorten else sides
            unseen.append([policies[side] for side in sides])
            table = np.vstack([table, [*sides, *[-1] * (most - len(sides))]])
            spent += cost(len(sides))
        yield table


def quick_state(results: Results) -> MatchState:
    """What the rule knows, from the default method's mode: in half the time of its mean."""
    mode, count = find_mode(observe(results, graded=True)), len(results.policies)
    covariance, group = mode.covariance[:count, :count], mode.model.seen.group
    estimate = Estimate(results.policies, mode.effects[:count], covariance, group)
    return MatchState.from_results(results, estimate)


def real_scenes() -> Results | None:
    path = Path(os.environ.get('ROBOARENA_SCENES', ''))
    return read_results(path) if path.is_file() else None


class ResampledScenes:
    """Draws scenes on which every policy ran, with replacement, and shows any of their sides."""

    def __init__(self, whole: Results, scenes: int, rng: np.random.Generator) -> None:
        self.policies = whole.policies
        drawn = whole.take(rng.integers(len(whole), size=scenes))
        self._scenes = replace(drawn, time=np.full(scenes, np.nan))
        self._side_of_policy = drawn.policy.codes.argsort(axis=1)

    def run(self, sides: Ints) -> Results:
        rows = np.arange(len(sides))
        first = self._scenes.take(rows)
        cells = rows[:, None], self._side_of_policy[rows[:, None], sides]
        columns: dict[str, Any] = {
            name: np.where(sides < 0, np.nan, getattr(first, name)[cells]) for name in SIDE_COLUMNS
        }
        return replace(first, policy=Labels(sides, self.policies), **columns).take(rows)

    def until_two_agree(self, scene: int, sides: list[int]) -> list[int]:
        """End a scene whose first two sides both score nothing, or both score in full."""
        first = self._scenes.progress[scene, self._side_of_policy[scene, sides[:2]]]
        return sides[:2] if first.sum() in (0, 2) else sides
