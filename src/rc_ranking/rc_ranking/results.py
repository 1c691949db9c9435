"""Holds many trials, or many rollouts, in columns."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime, timezone
from functools import cached_property, partial
from itertools import combinations
from typing import Any

import numpy as np

from rc_ranking.arrays import Bools, Floats, Ints, spread_out
from rc_ranking.errors import ResultsError
from rc_ranking.labels import Labels
from rc_ranking.trials import KINDS, PREFERENCE_VALUES, Kind, Pair, Scene, Side, checked_sides

SIDE_COLUMNS = ('progress', 'success', 'preference', 'agent', 'rerun', 'seconds')
TEXT_COLUMNS = ('site', 'embodiment', 'task', 'instruction', 'category', 'pool', 'organisation')
MOST_CONDITIONS = 20
_ROUNDING = 0.009
"""Two of three conditions may be written as 0.66 or 0.67."""
NOISE = 1e-6
"""Ten tenths add up to 0.9999999999999999, or to 1.0000001 in single precision."""
_ROWS_NAMED = 5


def _pair_number(row: int) -> str:
    return f'pair {row + 1}'


def _trial_number(row: int) -> str:
    return f'trial {row + 1}'


def _rollout_number(row: int) -> str:
    return f'rollout {row + 1}'


def renumbered(place: Callable[[int], str], numbers: Ints, row: int) -> str:
    """Name a row by its number elsewhere. Unlike a lambda, a partial of this can be pickled."""
    return place(int(numbers[row]))


@dataclass(frozen=True, eq=False)
class Results:
    """Holds trials in columns, a row each. A blank number is NaN.

    `policy` and SIDE_COLUMNS have a column for each side of the largest trial, and at least two.
    A smaller trial leaves its last ones blank.
    """

    policy: Labels
    progress: Floats
    success: Floats
    preference: Floats
    """1 for the preferred side, 0 for one passed over, 0.5 for a tie, NaN for one not offered."""
    agent: Floats
    rerun: Floats
    seconds: Floats
    difficulty: Floats
    condition_count: Floats
    time: Floats
    """Seconds since 1970."""
    kind: Ints
    """An index into KINDS."""
    site: Labels
    embodiment: Labels
    task: Labels
    instruction: Labels
    category: Labels
    pool: Labels
    organisation: Labels
    notes: tuple[str, ...] = ()
    """What the reader has to say about the source."""
    place: Callable[[int], str] = _pair_number
    """What a person calls a row, such as 'line 7'."""

    @classmethod
    def from_columns(cls, policy: Labels, **columns: Any) -> 'Results':
        """Build results whose other columns are blank. Nothing is checked: see `checked`."""
        rows = len(policy.codes)
        blank: dict[str, Any] = {
            **{name: np.full(policy.codes.shape, np.nan) for name in SIDE_COLUMNS},
            **{name: np.full(rows, np.nan) for name in ('difficulty', 'condition_count', 'time')},
            **dict.fromkeys(TEXT_COLUMNS, Labels.blank(rows)),
            'kind': np.zeros(rows, dtype=np.int64),
        }
        return cls(policy, **(blank | columns))

    @classmethod
    def from_pairs(cls, pairs: Iterable[Pair]) -> 'Results':
        """Build results, or raise ResultsError for a pair that cannot be right."""
        return cls.from_scenes(pairs)

    @classmethod
    def from_scenes(cls, scenes: Iterable[Scene | Pair]) -> 'Results':
        """Build results, or raise ResultsError for a trial that cannot be right."""
        rows = list(scenes)
        only_pairs = all(isinstance(row, Pair) or len(row.sides) == 2 for row in rows)
        place = _pair_number if only_pairs else _trial_number
        of_rows = [checked_sides(row, place(number)) for number, row in enumerate(rows)]
        sizes = np.array([len(sides) for sides in of_rows], dtype=np.int64)
        sides = [side for of_row in of_rows for side in of_row]
        present = np.arange(sizes.max(initial=2)) < sizes[:, None]

        def numbers(values: Iterable[object]) -> Floats:
            return np.array(list(values), dtype=float)

        names = Labels.of(side.policy for side in sides)
        unnamed = spread_out(names.codes < 0, present, False).any(axis=1)
        refuse(unnamed, place, 'a policy name is missing')
        of_sides = {
            name: numbers(getattr(side, name) for side in sides)
            for name in SIDE_COLUMNS
            if name != 'preference'
        }
        of_sides['preference'] = numbers(
            side.preference and PREFERENCE_VALUES[side.preference] for side in sides
        )
        return cls.from_columns(
            Labels(spread_out(names.codes, present, -1), names.names),
            **{name: spread_out(values, present, np.nan) for name, values in of_sides.items()},
            difficulty=numbers(row.difficulty for row in rows),
            condition_count=numbers(row.condition_count for row in rows),
            time=numbers(row.date and seconds(row.date) for row in rows),
            kind=np.array([KINDS.index(row.kind) for row in rows], dtype=np.int64),
            **{name: Labels.of(getattr(row, name) for row in rows) for name in TEXT_COLUMNS},
            place=place,
        ).checked()

    def __len__(self) -> int:
        return len(self.kind)

    @property
    def policies(self) -> tuple[str, ...]:
        return self.policy.names

    @property
    def present(self) -> Bools:
        """Mark the sides that each trial has."""
        return self.policy.codes >= 0

    @cached_property
    def sizes(self) -> Ints:
        """Count each trial's sides."""
        return np.asarray(self.present @ np.ones(self.policy.codes.shape[1]), dtype=np.int64)

    @property
    def only_pairs(self) -> bool:
        return bool((self.sizes == 2).all())

    @property
    def unit(self) -> str:
        """Return the word for one of these trials."""
        return 'pair' if self.only_pairs else 'trial'

    def checked(self) -> 'Results':
        """Make shares of conditions exact, or raise a ResultsError that names the bad rows."""
        sides, whole = self.policy.codes, self.progress.round()
        progress = np.where(np.isclose(self.progress, whole, 0, NOISE), whole, self.progress)
        repeated = np.zeros(len(self), dtype=bool)
        for a, b in combinations(range(sides.shape[1]), 2):
            tied = np.abs(progress[:, a] - progress[:, b]) < NOISE
            progress[tied, b] = progress[tied, a]
            repeated |= (sides[:, a] == sides[:, b]) & (sides[:, b] >= 0)
        scored = ~np.isnan(self.successes())
        rating = np.nan_to_num(self.difficulty, nan=1)
        count = np.where(self.condition_count == 0, np.nan, self.condition_count)
        share = np.round(progress * count[:, None]) / count[:, None]
        out_of_range = (progress < 0) | (progress > 1)
        is_yes_or_no = np.isin(np.nan_to_num(self.success), (0, 1))
        partial_success = (self.success == 1) & (progress < 1)
        is_count = np.isin(np.nan_to_num(count), np.arange(MOST_CONDITIONS + 1))
        no_share = np.abs(progress - share) > _ROUNDING
        no_outcome = (self.present & ~scored & np.isnan(self.preference)).any(axis=1)
        partly_scored = scored.any(axis=1) & (self.present & ~scored).any(axis=1)
        yes, no, tie = ((self.preference == value).sum(axis=1) for value in (1, 0, 0.5))
        one_preferred = (yes == 1) & (no > 0) & (tie == 0)
        clear_preference = one_preferred | ((yes == 0) & (tie > 1)) | (yes + no + tie == 0)
        pairs = self.only_pairs
        problems = {
            f'{"policy_a and policy_b" if pairs else "two sides"} are the same policy': repeated,
            'progress is outside 0 to 1': out_of_range.any(axis=1),
            'success is neither 0 nor 1': ~is_yes_or_no.all(axis=1),
            'a side is a success, but its progress is not full': partial_success.any(axis=1),
            'difficulty is not a whole number from 1 to 10': ~np.isin(rating, np.arange(1, 11)),
            f'condition_count is not a whole number from 0 to {MOST_CONDITIONS}': ~is_count,
            'progress is not a whole number of conditions out of condition_count': no_share.any(1),
            f'only {"one side has" if pairs else "some sides have"} a score': partly_scored,
            'a preference is yes for one side and no for others, or a tie of several': (
                ~clear_preference
            ),
            'seconds is negative': (self.seconds < 0).any(axis=1),
            'there is no progress, success or preference': no_outcome,
        }
        for problem, bad in problems.items():
            refuse(bad, self.place, problem)
        refuse(self._mislabelled(), self.place, 'a policy is an agent in one row, a VLA in another')
        progress = np.where(np.isnan(share), progress, share)
        return replace(self, progress=progress, condition_count=count)

    def _mislabelled(self) -> Bools:
        """Mark the rows whose agent or VLA goes against most of that policy's rows on a robot."""
        row, side = np.nonzero(~np.isnan(self.agent))
        key = self.embodiment.codes[row] * len(self.policies) + self.policy.codes[row, side]
        _, policy = np.unique(key, return_inverse=True)
        said = self.agent[row, side]
        usual = np.bincount(policy, said - 0.5) > 0
        return np.bincount(row[said != usual[policy]], minlength=len(self)) > 0

    def successes(self) -> Floats:
        """Return success, or where it is blank, whether progress is full."""
        return np.where(np.isnan(self.success), np.floor(self.progress), self.success)

    def progresses(self) -> Floats:
        """Return progress, which a success implies."""
        return np.where(self.success == 1, 1.0, self.progress)

    def outcomes(self, a: int | Ints = 0, b: int | Ints = 1) -> Floats:
        """Return 1 if side `a` beat side `b`, 0 if it lost, 0.5 for a tie, and NaN if unknown.

        The preference decides, and where it says nothing of these two, progress and then success.
        Arrays of sides give a column for each two.
        """
        progress, success = (
            np.sign(score[:, a] - score[:, b]) for score in (self.progresses(), self.successes())
        )
        by_score = 0.5 + 0.5 * np.where(np.nan_to_num(progress) == 0, success, progress)
        ours, theirs = self.preference[:, a], self.preference[:, b]
        return np.where(ours + theirs > 0, 0.5 + 0.5 * np.sign(ours - theirs), by_score)

    def trials(self) -> Ints:
        """Count each policy's rollouts."""
        return np.bincount(self.policy.codes[self.present], minlength=len(self.policies))

    def rows_with(self, *policies: int) -> Ints:
        """List the trials in which all of these policies ran."""
        ran = [(self.policy.codes == policy).any(axis=1) for policy in policies]
        return np.flatnonzero(np.all(ran, axis=0))

    def between(self, a: int, b: int) -> 'Results':
        """Return a pair for each trial that two policies share, with policy `a` as side A."""
        rows = self.rows_with(a, b)
        codes, shared = self.policy.codes[rows], self.take(rows)
        sides = np.column_stack([(codes == policy).argmax(axis=1) for policy in (a, b)])
        columns: dict[str, Any] = {
            name: np.take_along_axis(getattr(shared, name), sides, 1) for name in SIDE_COLUMNS
        }
        ours, theirs = columns['preference'].T
        share = np.where(ours + theirs > 0, 0.5 + 0.5 * np.sign(ours - theirs), np.nan)
        columns['preference'] = np.column_stack([share, 1 - share])
        policy = Labels(np.take_along_axis(codes, sides, 1), self.policies)
        return replace(shared, policy=policy.take(np.arange(len(rows))), **columns)

    def alone(self) -> 'Rollouts':
        """List every rollout by itself, without its scene."""
        present = self.present
        rows = np.nonzero(present)[0]
        return Rollouts(
            policy=Labels(self.policy.codes[present], self.policies),
            task=self.task.take(rows),
            embodiment=self.embodiment.take(rows),
            progress=self.progress[present],
            success=self.successes()[present],
            stopped=np.zeros(len(rows), dtype=bool),
            rerun=self.rerun[present] == 1,
            kind=self.kind[rows],
            seconds=self.seconds[present],
            notes=self.notes,
            place=partial(renumbered, self.place, rows),
        )

    def take(self, rows: Ints) -> 'Results':
        taken: dict[str, Any] = {}
        for field in fields(self):
            column = getattr(self, field.name)
            if isinstance(column, Labels):
                taken[field.name] = column.take(rows)
            elif isinstance(column, np.ndarray):
                taken[field.name] = column[rows]
        width = int(self.sizes[rows].max(initial=2))
        if width < self.policy.codes.shape[1]:
            taken |= {name: taken[name][:, :width] for name in SIDE_COLUMNS}
            taken['policy'] = Labels(taken['policy'].codes[:, :width], taken['policy'].names)
        return replace(self, **taken, place=partial(renumbered, self.place, rows))

    def by_board(self) -> Iterator[tuple[str | None, Kind, 'Results']]:
        """Yield the trials of each embodiment and kind, real first. Practice has no board."""
        for rows in self.board_rows():
            part = self if len(rows) == len(self) else self.take(rows)
            yield part.embodiment.name(part.embodiment.codes[0]), KINDS[part.kind[0]], part

    def board_rows(self) -> Iterator[Ints]:
        for index, kind in enumerate(KINDS):
            if kind == 'practice':
                continue
            of_kind = self.kind == index
            for code in np.unique(self.embodiment.codes[of_kind]).tolist():
                yield np.flatnonzero(of_kind & (self.embodiment.codes == code))

    def pairs(self) -> Iterator[Pair]:
        """Yield the trials as pairs, or raise ResultsError if any is no pair."""
        refuse(self.sizes != 2, self.place, 'this trial is no pair: read it with scenes()')
        return (scene.as_pair() for scene in self.scenes())

    def scenes(self) -> Iterator[Scene]:
        preferences = {value: name for name, value in PREFERENCE_VALUES.items()}
        texts: dict[str, Labels] = {name: getattr(self, name) for name in TEXT_COLUMNS}

        def known(value: float, convert: Callable[[float], Any]) -> Any:
            return None if math.isnan(value) else convert(value)

        for row in range(len(self)):
            values: dict[str, Any] = {name: of.name(of.codes[row]) for name, of in texts.items()}
            sides = tuple(
                Side(
                    self.policies[self.policy.codes[row, side]],
                    progress=known(self.progress[row, side], float),
                    success=known(self.success[row, side], bool),
                    preference=preferences.get(self.preference[row, side]),
                    agent=known(self.agent[row, side], bool),
                    rerun=known(self.rerun[row, side], bool),
                    seconds=known(self.seconds[row, side], float),
                )
                for side in range(self.sizes[row])
            )
            yield Scene(
                sides,
                **values,
                difficulty=known(self.difficulty[row], int),
                condition_count=known(self.condition_count[row], int),
                date=known(self.time[row], lambda t: datetime.fromtimestamp(t, timezone.utc)),
                kind=KINDS[self.kind[row]],
            )


@dataclass(frozen=True, eq=False)
class Rollouts:
    """Holds fine-tune results in columns. A safety stop is a failure with zero progress."""

    policy: Labels
    task: Labels
    """The card's name; `name@version` where a robot has several versions of it."""
    embodiment: Labels
    progress: Floats
    """As it was scored, or NaN."""
    success: Floats
    stopped: Bools
    rerun: Bools
    """It was started, cut short and run again, so that its score is a second try's."""
    kind: Ints
    """An index into KINDS."""
    seconds: Floats
    """How long it ran, or NaN."""
    notes: tuple[str, ...] = ()
    place: Callable[[int], str] = _rollout_number

    def progresses(self) -> Floats:
        """Return progress, which a success or a safety stop implies."""
        return np.where(self.stopped, 0.0, np.where(self.success == 1, 1.0, self.progress))


@dataclass(frozen=True, eq=False, kw_only=True)
class CardRollouts(Rollouts):
    """Holds rollouts, with what is known of their task cards."""

    card: Labels
    version: Labels
    superseded: Bools
    """Another version of the card has taken this one's place in the means."""
    campaign_cards: Labels
    """Names of the cards that belong in the means even before anyone has run them."""
    condition: Labels
    """The wording of each condition. Like `met`, of shape (rollouts, conditions)."""
    met: Floats
    """1, 0, or NaN where the card has no such condition or it was not recorded."""


def seconds(moment: datetime) -> float:
    """Count the seconds since 1970. A moment without a time zone is in UTC."""
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=timezone.utc)
    return moment.timestamp()


def refuse(bad: Bools, place: Callable[[int], str], problem: str) -> None:
    """Raise a ResultsError that names the first bad rows, if there are any."""
    if bad.any():
        raise ResultsError(f'{places(np.flatnonzero(bad).tolist(), place)}: {problem}')


def places(rows: Sequence[int], place: Callable[[int], str]) -> str:
    """Name the first of these rows, and say how many more there are."""
    more = f' and {len(rows) - _ROWS_NAMED} more' if len(rows) > _ROWS_NAMED else ''
    return ', '.join(map(place, rows[:_ROWS_NAMED])) + more
