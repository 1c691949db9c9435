"""Defines a report's evidence, which is a policy's pairs, and the claims that it is made of."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Direction = Literal['strength', 'weakness']

MOST_CITATIONS = 4


class Meeting(NamedTuple):
    """Holds a pair that counts, as one of its policies met it."""

    evaluation: Mapping[str, Any]
    own: Mapping[str, Any]
    other: Mapping[str, Any]

    @property
    def won(self) -> float:
        """By the operator's preference. A tie is half."""
        preference = self.evaluation['preference']
        return 0.5 if preference == 'tie' else float(preference == self.own['side'])

    @property
    def lead(self) -> float:
        return float(self.own['progress'] - self.other['progress'])

    def shows(self, direction: Direction) -> bool:
        """A tie shows a strength if the task was done, and else a weakness."""
        well = self.own['success'] if self.won == 0.5 else self.won
        return bool(well) == (direction == 'strength')


@dataclass(frozen=True)
class Claim:
    """States one strength or weakness, with the evaluations that show it."""

    direction: Direction
    text: str
    evaluations: tuple[str, ...]
    written_by: str | None = None  # a model; None for a claim from the numbers
    record: str | None = None  # the figures that a model's claim was held to
    model_labelled: bool = False  # it rests on a model's categories


def meetings_by_policy(evaluations: Iterable[Mapping[str, Any]]) -> dict[str, list[Meeting]]:
    found = defaultdict(list)
    for evaluation in evaluations:
        for own, other in (evaluation['sides'], evaluation['sides'][::-1]):
            found[own['policy']].append(Meeting(evaluation, own, other))
    return found


def win_rate(meetings: Sequence[Meeting]) -> float:
    return sum(meeting.won for meeting in meetings) / len(meetings)


def describe_record(meetings: Sequence[Meeting]) -> str:
    won, tied, lost = (sum(m.won == outcome for m in meetings) for outcome in (1, 0.5, 0))
    return f'won {won:,}, tied {tied:,} and lost {lost:,}'
