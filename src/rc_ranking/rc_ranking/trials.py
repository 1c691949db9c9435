"""Defines one trial's results: a scene with its sides, or a pair."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal, NamedTuple, get_args

from rc_ranking.errors import ResultsError

Preference = Literal['A', 'B', 'tie']
Kind = Literal['real', 'simulated', 'scripted', 'practice']
KINDS: tuple[Kind, ...] = get_args(Kind)
SidePreference = Literal['yes', 'no', 'tie']
PREFERENCE_VALUES: dict[SidePreference, float] = {'yes': 1.0, 'no': 0.0, 'tie': 0.5}
_SIDES_OF_A_PAIR: dict[Preference | None, tuple[SidePreference | None, ...]] = {
    'A': ('yes', 'no'),
    'B': ('no', 'yes'),
    'tie': ('tie', 'tie'),
    None: (None, None),
}
_PASSED = 'no', 'no'
MOST_SIDES = 8


class Side(NamedTuple):
    """Holds one policy's rollout on a scene."""

    policy: str
    progress: float | None = None
    success: bool | None = None
    preference: SidePreference | None = None
    """Whether the operator preferred it. None if they were not asked about this side."""
    agent: bool | None = None
    """True for an agent, False for a VLA."""
    rerun: bool | None = None
    """True if it was started, cut short and run again, so that its score is a second try's."""
    seconds: float | None = None
    """How long it ran."""


@dataclass(frozen=True)
class Scene:
    """Holds one trial: up to eight policies' results on one arrangement. See also `Pair`."""

    sides: tuple[Side, ...]
    difficulty: int | None = None
    date: datetime | None = None
    site: str | None = None
    embodiment: str | None = None
    task: str | None = None
    instruction: str | None = None
    category: str | None = None
    pool: str | None = None
    organisation: str | None = None
    kind: Kind = 'real'
    condition_count: int | None = None

    def as_pair(self) -> 'Pair':
        """Write a scene of two sides as a row of the open-track file."""
        a, b = self.sides
        preferences = {sides: name for name, sides in _SIDES_OF_A_PAIR.items()}
        values: dict[str, Any] = {field.name: getattr(self, field.name) for field in fields(self)}
        del values['sides']
        for name in ('policy', 'progress', 'success', 'agent', 'rerun'):
            values[f'{name}_a'], values[f'{name}_b'] = getattr(a, name), getattr(b, name)
        return Pair(**values, preference=preferences[a.preference, b.preference])


@dataclass(frozen=True)
class Pair:
    """Holds two policies' results on one task, which is a row of the open-track file."""

    policy_a: str
    policy_b: str
    progress_a: float | None = None
    progress_b: float | None = None
    success_a: bool | None = None
    success_b: bool | None = None
    preference: Preference | None = None
    difficulty: int | None = None
    date: datetime | None = None
    """Without a time zone it is UTC."""
    site: str | None = None
    embodiment: str | None = None
    task: str | None = None
    """Pairs that share a task share its difficulty; without one a pair is its own task."""
    instruction: str | None = None
    category: str | None = None
    pool: str | None = None
    """An opaque name for the set of policies that were eligible at the draw."""
    organisation: str | None = None
    kind: Kind = 'real'
    agent_a: bool | None = None
    """True for an agent, False for a VLA."""
    agent_b: bool | None = None
    condition_count: int | None = None
    """How many progress conditions the task has, if progress is the share of them that was met."""
    rerun_a: bool | None = None
    """True if side A was started, cut short and run again, so that its score is a second try's."""
    rerun_b: bool | None = None

    @property
    def sides(self) -> tuple[Side, ...]:
        if self.preference not in _SIDES_OF_A_PAIR:
            raise ResultsError(f'preference must be A, B or tie, not {self.preference!r}')
        a, b = _SIDES_OF_A_PAIR[self.preference]
        return (
            Side(self.policy_a, self.progress_a, self.success_a, a, self.agent_a, self.rerun_a),
            Side(self.policy_b, self.progress_b, self.success_b, b, self.agent_b, self.rerun_b),
        )


def places_of(sides: Sequence[Side]) -> list[int]:
    """Place scored sides from 1, as `Results.outcomes` orders each two. Equals share a place."""

    def beats(one: Side, other: Side) -> bool:
        if one.preference and other.preference and (one.preference, other.preference) != _PASSED:
            return PREFERENCE_VALUES[one.preference] > PREFERENCE_VALUES[other.preference]
        return (one.progress, one.success) > (other.progress, other.success)

    return [1 + sum(beats(other, side) for other in sides) for side in sides]


def checked_sides(trial: Scene | Pair, place: str) -> tuple[Side, ...]:
    try:
        sides = trial.sides
    except ResultsError as error:
        raise ResultsError(f'{place}: {error}') from None
    if trial.kind not in KINDS:
        raise ResultsError(f'{place}: kind must be one of {", ".join(KINDS)}, not {trial.kind!r}')
    if not 1 <= len(sides) <= MOST_SIDES:
        raise ResultsError(f'{place}: a trial has 1 to {MOST_SIDES} sides, not {len(sides)}')
    for side in sides:
        if side.preference is not None and side.preference not in PREFERENCE_VALUES:
            raise ResultsError(
                f"{place}: a side's preference must be yes, no or tie, not {side.preference!r}"
            )
    return sides
