"""Steers a lab's scenes towards the answer to its question, without unblinding the operator."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rc_ranking.arrays import Floats
from rc_ranking.comparison.answer import Answer, answer_from, verdict_from
from rc_ranking.comparison.contest import Contest
from rc_ranking.comparison.forecast import Forecast
from rc_ranking.comparison.leads import Leads, evidence_of, scene_leads, score_bounds
from rc_ranking.comparison.measures import Measure
from rc_ranking.comparison.question import Question, against, is_out
from rc_ranking.errors import ResultsError
from rc_ranking.trials import Kind, Scene

MOST_SIDES = 8
SCENES_A_FORECAST = 5

Scores = Mapping[str, float | None]
"""The score from 0 to 1 of each policy that was drawn. It is None if the first try has none."""


@dataclass(frozen=True)
class Outlook:
    """Holds all that a blind operator may be told of a question."""

    scenes: int
    stop: bool
    remaining: int | None
    """About how many more scenes the question needs. None if no end is in sight."""


class Study:
    """Holds a question and its closed scenes, oldest first.

    `outlook` and `next_policies` stay the same however the last scene's scores are dealt out among
    its sides, so they cannot tell who ran which. Scores of other policies are ignored.
    """

    def __init__(self, question: Question, scenes: Sequence[Scores]) -> None:
        self._question = question
        self._least, self._most = _bounds(question.policies, scenes)

    @classmethod
    def of_scenes(cls, question: Question, scenes: Iterable[Scene], measure: Measure) -> 'Study':
        """Take each scene with every side that was drawn, whether or not it has a score."""
        scores = [{side.policy: measure.first_try(side) for side in s.sides} for s in scenes]
        return cls(question, scores)

    def __len__(self) -> int:
        return len(self._least)

    def evidence(self, kind: Kind, measure: str) -> Contest:
        """Return what `answer` rests on. The means are those of the first tries with a score."""
        known, names = self._least == self._most, self._question.policies
        means = None
        if len(names) <= 2 and known.any(axis=0).all():
            means = tuple(self._least.mean(axis=0, where=known).tolist())
        notes = []
        if unknown := int((self._least < self._most).sum()):
            notes.append(
                f'Sides that were run again, or were drawn and got no score: {unknown}. The '
                'verdict and the range hold however those first tries would have ended.'
            )
        leads = scene_leads(self._least, self._most)
        return Contest(names, kind, measure, len(self), means, leads, tuple(notes))

    def may_stop(self) -> bool:
        """Tell a blind operator whether there is a verdict."""
        return verdict_from(self._question, self._blind_leads()) is not None

    def usual_sides(self) -> int:
        """Return the most sides of the last few scenes, as a guess at what the operator allows."""
        sides = (~np.isnan(self._least[-SCENES_A_FORECAST - 1 :])).sum(axis=1)
        return int(sides.max()) if len(sides) else MOST_SIDES

    def answer(self) -> Answer:
        return answer_from(self._question, scene_leads(self._least, self._most))

    def outlook(self, sides: int = MOST_SIDES) -> Outlook:
        """Say how far the end is, if a scene has at most `sides` sides.

        The forecast is renewed every few scenes, never from the last one, and counts down between.
        """
        scenes = len(self._least)
        if self.may_stop():
            return Outlook(scenes, True, 0)
        known = max(0, scenes - 1) // SCENES_A_FORECAST * SCENES_A_FORECAST
        leads = scene_leads(self._least[:known], self._most[:known])
        more = Forecast(self._question, leads).remaining()
        if more is None:
            return Outlook(scenes, False, None)
        if (rivals := len(self._contenders(leads)) - 1) >= self._checked(sides):
            more = round(more * rivals / (sides - 1))
        return Outlook(scenes, False, max(1, more - (scenes - known)))

    def next_policies(self, rng: np.random.Generator, sides: int = MOST_SIDES) -> tuple[str, ...]:
        """Draw the next scene's policies, in random order: all that are not out, if they fit.

        Otherwise they are the leader and those that have met it least.
        """
        leads = self._blind_leads()
        chosen = rng.permutation(self._contenders(leads)).tolist()
        if len(chosen) > self._checked(sides):
            doubt = against(evidence_of(leads)(0))
            leader = min(chosen, key=lambda index: doubt[index])
            chosen.sort(key=lambda index: -1 if index == leader else leads[index, leader].trials)
            chosen = rng.permutation(chosen[:sides]).tolist()
        return tuple(self._question.policies[index] for index in chosen)

    def _blind_leads(self) -> Leads:
        """Give each bet the worst of the last scene's scores. That can only lower its wealth."""
        least, most = self._least.copy(), self._most.copy()
        if len(least):
            drawn = ~np.isnan(least[-1])
            least[-1, drawn], most[-1, drawn] = least[-1, drawn].min(), most[-1, drawn].max()
        return scene_leads(least, most)

    def _contenders(self, leads: Leads) -> list[int]:
        everyone = list(range(len(self._question.policies)))
        if self._question.asks != 'best':
            return everyone
        left = np.flatnonzero(~is_out(evidence_of(leads)(0))).tolist()
        return left if len(left) > 1 else everyone

    def _checked(self, sides: int) -> int:
        least = min(2, len(self._question.policies))
        if not least <= sides <= MOST_SIDES:
            raise ResultsError(f'this question needs {least} to {MOST_SIDES} sides, not {sides}')
        return sides


def _bounds(policies: Sequence[str], scenes: Sequence[Scores]) -> tuple[Floats, Floats]:
    scenes = [scene for scene in scenes if not scene.keys().isdisjoint(policies)]
    shape = len(scenes), len(policies)
    scores = np.array([[scene.get(name) for name in policies] for scene in scenes], dtype=float)
    drawn = np.array([[name in scene for name in policies] for scene in scenes], dtype=bool)
    if (outside := scores[(scores < 0) | (scores > 1)]).size:
        raise ResultsError(f'a score is from 0 to 1, not {outside[0]:g}')
    return score_bounds(scores.reshape(shape), drawn.reshape(shape))
