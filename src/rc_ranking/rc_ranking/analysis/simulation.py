"""Simulates an arena whose true order is known, near RoboColosseum's published figures."""

import math
from dataclasses import dataclass

import numpy as np

from rc_ranking.arrays import Floats, Ints
from rc_ranking.labels import Labels
from rc_ranking.results import Results

_RATING_SHARES = np.array([1, 2, 4, 8, 24, 26, 20, 10, 3, 2]) / 100
_RATING_DIFFICULTY = np.array([0.31, 0.61, 0.91, 1.21, 2.38, 2.68, 2.98, 3.58, 5.72, 6.32])
_TASK_SPREAD = 0.7
_CUT_CURVE = (1.4, 4.3)
_TIES_JUDGED = 0.3
_CONTRARY_PREFERENCES = 0.02
_CATEGORIES = 6
_START = 1_789_603_200
_DAYS = 41


@dataclass(frozen=True)
class Flaws:
    """Sets how the arena departs from DCR, as standard deviations unless noted."""

    skill_by_category: float = 0.0
    skill_by_site: float = 0.0
    site_severity: float = 0.0
    rating_bias: float = 0.0
    """Of a site's difficulty ratings, in rating points."""
    careless_sites: float = 0.0
    """The share of sites that score at random."""


NO_FLAWS = Flaws()
MODEL_WRONG = Flaws(0.4, 0.3, 0.5, 0.7, 0.05)


class SimulatedArena:
    """Simulates the scores of trials.

    Tasks for `pairs` trials are fixed first; any policies can then be run on each.
    So methods and matchmaking rules can be compared on the very same tasks.
    """

    def __init__(
        self,
        ability: Floats,
        pairs: int,
        rng: np.random.Generator,
        *,
        sites: int = 124,
        flaws: Flaws = NO_FLAWS,
        repeats: int = 1,
        harder: Floats | float = 0.0,
        sides: int = 2,
    ) -> None:
        """Fix the tasks, for trials of up to `sides` policies.

        Each task lasts `repeats` trials, and `harder` adds logits that no rating shows.
        """
        self.ability = ability - ability.mean()
        count = len(ability)
        self.policies = _names('policy', count)
        self._repeats, self._site_names = repeats, _names('site', sites)

        task = np.arange(pairs) // repeats
        tasks = int(task[-1]) + 1
        size = rng.lognormal(0, 1, sites)
        self._site = rng.choice(sites, tasks, p=size / size.sum())[task]
        self._category = rng.integers(_CATEGORIES, size=tasks)[task]
        self._conditions = rng.integers(2, 6, tasks)[task, None]
        rating = rng.choice(10, tasks, p=_RATING_SHARES)[task]
        bias = rng.normal(0, flaws.rating_bias, sites)
        self._rating = (1 + rating + bias[self._site]).round().clip(1, 10)
        self._difficulty = (
            _RATING_DIFFICULTY[rating]
            + rng.normal(0, _TASK_SPREAD, tasks)[task]
            + rng.normal(0, flaws.site_severity, sites)[self._site]
            + harder
        )
        # Centred, so that a policy's true ability is its mean over the categories.
        by_category = rng.normal(0, flaws.skill_by_category, (count, _CATEGORIES))
        self._by_category = by_category - by_category.mean(axis=1, keepdims=True)
        self._by_site = rng.normal(0, flaws.skill_by_site, (count, sites))
        self._careless = (rng.random(sites) < flaws.careless_sites)[self._site, None]
        self._luck = rng.logistic(size=(pairs, 2))
        self._chance = rng.random((pairs, 3))
        if sides > 2:
            self._luck = np.hstack([self._luck, rng.logistic(size=(pairs, sides - 2))])
        self._careless_score = np.hstack([self._chance[:, :2], rng.random((pairs, sides - 2))])
        self._time = _START + 86400.0 * (np.arange(pairs) * _DAYS // pairs)

    def run(self, sides: Ints) -> Results:
        """Return the results of these policies on the first tasks. Smaller trials end in -1."""
        first, width = slice(len(sides)), sides.shape[1]
        site, category = self._site[first], self._category[first]
        conditions, luck = self._conditions[first], self._luck[first, :width]
        skill = self._by_category[sides, category[:, None]] + self._by_site[sides, site[:, None]]
        form = self.ability[sides] + skill - self._difficulty[first, None] + luck
        linear, square = _CUT_CURVE
        shortfall = np.sqrt(linear**2 - 4 * square * form.clip(max=0)) - linear
        met = np.floor(conditions * (1 - shortfall / (2 * square)).clip(0))
        careless, at_random = self._careless[first], self._careless_score[first, :width]
        met = np.where(careless, np.floor(at_random * (conditions + 1)), met)
        met[sides < 0] = np.nan
        form = np.where(careless, at_random, form)

        rows = np.arange(len(sides))
        task = rows // self._repeats
        named = Labels(task, _names('task', task[-1] + 1)) if self._repeats > 1 else None
        return Results.from_columns(
            Labels(sides, self.policies),
            progress=met / conditions,
            success=np.floor(met / conditions),
            preference=_preferences(met, form, self._chance[first, 2:]),
            difficulty=self._rating[first],
            condition_count=conditions[:, 0].astype(float),
            time=self._time[first],
            site=Labels(site, self._site_names),
            category=Labels(category, _names('category', _CATEGORIES)),
            task=named or Labels.blank(len(rows)),
        ).take(rows)


def _preferences(met: Floats, form: Floats, chance: Floats) -> Floats:
    """Ask about both sides of a pair, and about the sides of a larger trial that tie for best."""
    present = ~np.isnan(met)
    best = met == np.nanmax(met, axis=1, keepdims=True)
    tied = best.sum(axis=1, keepdims=True) > 1
    asked = np.where(present.sum(axis=1, keepdims=True) == 2, present, best & tied)
    ahead = np.arange(met.shape[1]) == np.where(best, form, -np.inf).argmax(axis=1)[:, None]
    preference = np.where(
        tied,
        np.where(chance < _TIES_JUDGED, ahead, 0.5),
        ahead ^ (chance < _CONTRARY_PREFERENCES),
    )
    return np.where(asked, preference, np.nan)


def balanced_sides(policies: int, pairs: int, rng: np.random.Generator) -> Ints:
    """Schedule round robins in random order."""
    everyone = np.column_stack(np.triu_indices(policies, 1))
    rounds = np.tile(np.arange(len(everyone)), (math.ceil(pairs / len(everyone)), 1))
    order = rng.permuted(rounds, axis=1).ravel()[:pairs]
    sides: Ints = rng.permuted(everyone[order], axis=1)
    return sides


def _names(stem: str, count: int) -> tuple[str, ...]:
    return tuple(f'{stem}_{number:0{len(str(count))}}' for number in range(1, count + 1))
