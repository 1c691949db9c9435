"""Defines a report's evidence, which is a policy's trials, and the claims that it is made of."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Direction = Literal['strength', 'weakness']

MOST_CITATIONS = 4


class Meeting(NamedTuple):
    """Holds one policy's rollout in a trial that counts, with the sides that it met there.

    A scene is one meeting however many sides it has, so that no test counts a rollout twice.
    """

    evaluation: Mapping[str, Any]
    own: Mapping[str, Any]
    others: tuple[Mapping[str, Any], ...]  # from the side after its own, and round to the first

    @property
    def results(self) -> list[float]:
        """Against each other side: 1 for a win, 0.5 for a tie and 0 for a defeat."""
        place = self.own['place']
        return [(place < other['place']) + (place == other['place']) / 2 for other in self.others]

    @property
    def won(self) -> float:
        return sum(self.results) / len(self.others)

    @property
    def lead(self) -> float:
        theirs = sum(other['progress'] for other in self.others) / len(self.others)
        return float(self.own['progress'] - theirs)

    def shows(self, direction: Direction) -> bool:
        """A tie shows a strength if the task was done, and else a weakness."""
        well = self.own['success'] if self.won == 0.5 else self.won > 0.5
        return bool(well) == (direction == 'strength')


def against(meetings: Iterable[Meeting], opponents: Container[str]) -> list[Meeting]:
    """Keep the meetings with any of these opponents, and in each only those sides."""
    narrowed = (
        meeting._replace(others=tuple(o for o in meeting.others if o['policy'] in opponents))
        for meeting in meetings
    )
    return [meeting for meeting in narrowed if meeting.others]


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
        sides = evaluation['sides']
        for index, own in enumerate(sides):
            if others := (*sides[index + 1 :], *sides[:index]):
                found[own['policy']].append(Meeting(evaluation, own, others))
    return found


def win_rate(meetings: Sequence[Meeting]) -> float:
    return sum(meeting.won for meeting in meetings) / len(meetings)


def describe_record(meetings: Sequence[Meeting]) -> str:
    results = [result for meeting in meetings for result in meeting.results]
    won, tied, lost = map(results.count, (1, 0.5, 0))
    return f'won {won:,}, tied {tied:,} and lost {lost:,}'
