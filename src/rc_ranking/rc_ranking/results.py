"""Defines results: one pair, and many pairs or rollouts in columns."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime, timezone
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from rc_ranking.arrays import Bools, Floats, Ints
from rc_ranking.errors import ResultsError
from rc_ranking.labels import Labels

Preference = Literal['A', 'B', 'tie']
Kind = Literal['real', 'simulated', 'scripted', 'practice']
KINDS: tuple[Kind, ...] = get_args(Kind)
PREFERENCE_VALUES: dict[Preference, float] = {'A': 1.0, 'B': 0.0, 'tie': 0.5}
TEXT_COLUMNS = ('site', 'embodiment', 'task', 'instruction', 'category', 'pool', 'organisation')
MOST_CONDITIONS = 20
_ROUNDING = 0.009
"""Two of three conditions may be written as 0.66 or 0.67."""
NOISE = 1e-6
"""Ten tenths add up to 0.9999999999999999, or to 1.0000001 in single precision."""
_ROWS_NAMED = 5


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


def _pair_number(row: int) -> str:
    return f'pair {row + 1}'


def _rollout_number(row: int) -> str:
    return f'rollout {row + 1}'


def renumbered(place: Callable[[int], str], numbers: Ints, row: int) -> str:
    """Name a row by its number elsewhere. Unlike a lambda, a partial of this can be pickled."""
    return place(int(numbers[row]))


@dataclass(frozen=True, eq=False)
class Results:
    """Holds pairs in columns. Per-side columns have shape (pairs, 2); a blank number is NaN."""

    policy: Labels
    progress: Floats
    success: Floats
    agent: Floats
    rerun: Floats
    preference: Floats
    """1 for A, 0 for B, 0.5 for a tie."""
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
            **{
                name: np.full((rows, 2), np.nan)
                for name in ('progress', 'success', 'agent', 'rerun')
            },
            **{
                name: np.full(rows, np.nan)
                for name in ('preference', 'difficulty', 'condition_count', 'time')
            },
            **dict.fromkeys(TEXT_COLUMNS, Labels.blank(rows)),
            'kind': np.zeros(rows, dtype=np.int64),
        }
        return cls(policy, **(blank | columns))

    @classmethod
    def from_pairs(cls, pairs: Iterable[Pair]) -> 'Results':
        """Build results, or raise ResultsError for a pair that cannot be right."""
        rows = list(pairs)
        for number, pair in enumerate(rows, 1):
            if pair.kind not in KINDS or pair.preference not in (None, *PREFERENCE_VALUES):
                raise ResultsError(
                    f'pair {number}: kind must be one of {", ".join(KINDS)} and preference '
                    f'A, B or tie, not {pair.kind!r} and {pair.preference!r}'
                )

        def numbers(values: Iterable[object]) -> Floats:
            return np.array(list(values), dtype=float)

        names = Labels.of(name for pair in rows for name in (pair.policy_a, pair.policy_b))
        return cls.from_columns(
            Labels(names.codes.reshape(-1, 2), names.names),
            progress=numbers((p.progress_a, p.progress_b) for p in rows).reshape(-1, 2),
            success=numbers((p.success_a, p.success_b) for p in rows).reshape(-1, 2),
            agent=numbers((p.agent_a, p.agent_b) for p in rows).reshape(-1, 2),
            rerun=numbers((p.rerun_a, p.rerun_b) for p in rows).reshape(-1, 2),
            preference=numbers(p.preference and PREFERENCE_VALUES[p.preference] for p in rows),
            difficulty=numbers(p.difficulty for p in rows),
            condition_count=numbers(p.condition_count for p in rows),
            time=numbers(p.date and seconds(p.date) for p in rows),
            kind=np.array([KINDS.index(p.kind) for p in rows], dtype=np.int64),
            **{name: Labels.of(getattr(p, name) for p in rows) for name in TEXT_COLUMNS},
        ).checked()

    def __len__(self) -> int:
        return len(self.kind)

    @property
    def policies(self) -> tuple[str, ...]:
        return self.policy.names

    def checked(self) -> 'Results':
        """Make shares of conditions exact, or raise a ResultsError that names the bad rows."""
        sides, whole = self.policy.codes, self.progress.round()
        progress = np.where(np.isclose(self.progress, whole, 0, NOISE), whole, self.progress)
        tied = np.abs(progress[:, 0] - progress[:, 1]) < NOISE
        progress[tied, 1] = progress[tied, 0]
        scored = ~np.isnan(self.successes())
        rating = np.nan_to_num(self.difficulty, nan=1)
        count = np.where(self.condition_count == 0, np.nan, self.condition_count)
        share = np.round(progress * count[:, None]) / count[:, None]
        out_of_range = (progress < 0) | (progress > 1)
        is_yes_or_no = np.isin(np.nan_to_num(self.success), (0, 1))
        partial_success = (self.success == 1) & (progress < 1)
        is_count = np.isin(np.nan_to_num(count), np.arange(MOST_CONDITIONS + 1))
        no_share = np.abs(progress - share) > _ROUNDING
        no_outcome = ~scored[:, 0] & np.isnan(self.preference)
        problems = {
            'a policy name is missing': (sides < 0).any(axis=1),
            'policy_a and policy_b are the same policy': sides[:, 0] == sides[:, 1],
            'progress is outside 0 to 1': out_of_range.any(axis=1),
            'success is neither 0 nor 1': ~is_yes_or_no.all(axis=1),
            'a side is a success, but its progress is not full': partial_success.any(axis=1),
            'difficulty is not a whole number from 1 to 10': ~np.isin(rating, np.arange(1, 11)),
            f'condition_count is not a whole number from 0 to {MOST_CONDITIONS}': ~is_count,
            'progress is not a whole number of conditions out of condition_count': no_share.any(1),
            'only one side has a score': scored[:, 0] != scored[:, 1],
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

    def outcomes(self) -> Floats:
        """Return 1 if A won, 0 if B won, else 0.5: by preference, then progress, then success."""
        progress, success = (
            np.nan_to_num(np.sign(score[:, 0] - score[:, 1]))
            for score in (self.progresses(), self.successes())
        )
        by_score = 0.5 + 0.5 * np.where(progress == 0, success, progress)
        return np.where(np.isnan(self.preference), by_score, self.preference)

    def trials(self) -> Ints:
        """Count each policy's rollouts."""
        return np.bincount(self.policy.codes.ravel(), minlength=len(self.policies))

    def take(self, rows: Ints) -> 'Results':
        taken: dict[str, Any] = {}
        for field in fields(self):
            column = getattr(self, field.name)
            if isinstance(column, Labels):
                taken[field.name] = column.take(rows)
            elif isinstance(column, np.ndarray):
                taken[field.name] = column[rows]
        return replace(self, **taken, place=partial(renumbered, self.place, rows))

    def by_board(self) -> Iterator[tuple[str | None, Kind, 'Results']]:
        """Yield the pairs of each embodiment and kind, real first. Practice has no board."""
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
        preferences = {value: name for name, value in PREFERENCE_VALUES.items()}
        texts: dict[str, Labels] = {name: getattr(self, name) for name in TEXT_COLUMNS}

        def known(value: float, convert: Callable[[float], Any]) -> Any:
            return None if math.isnan(value) else convert(value)

        for row in range(len(self)):
            values: dict[str, Any] = {name: of.name(of.codes[row]) for name, of in texts.items()}
            for side, letter in enumerate('ab'):
                values[f'policy_{letter}'] = self.policies[self.policy.codes[row, side]]
                values[f'progress_{letter}'] = known(self.progress[row, side], float)
                values[f'success_{letter}'] = known(self.success[row, side], bool)
                values[f'agent_{letter}'] = known(self.agent[row, side], bool)
                values[f'rerun_{letter}'] = known(self.rerun[row, side], bool)
            yield Pair(
                **values,
                preference=preferences.get(self.preference[row]),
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
