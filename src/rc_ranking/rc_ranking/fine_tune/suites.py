"""Builds the fine-tune track's tables, and compares its rankings across robots and tracks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from rc_ranking.analysis.concordance import Agreement, agreement, kendall_w
from rc_ranking.boards import rank, why_oversized
from rc_ranking.fine_tune.task_scores import EmbodimentScore, TaskScore, groups, score_board
from rc_ranking.labels import name_key
from rc_ranking.results import CardRollouts, Results, places
from rc_ranking.trials import KINDS, Kind

OpenTrack = Results | Mapping[str, float]
"""Pairs to rank, or each policy's score."""


@dataclass(frozen=True)
class Suite:
    """Holds the scores of one embodiment's trials of one kind."""

    embodiment: str | None
    kind: Kind
    tasks: tuple[TaskScore, ...]
    means: tuple[EmbodimentScore, ...]
    """Best first, and incomplete policies last."""

    def complete(self, measure: str) -> dict[str, float]:
        """Return the progress or the success of each policy that has run every task."""
        return {m.policy: getattr(m, measure) for m in self.means if m.success is not None}


@dataclass(frozen=True)
class Concordance:
    """Holds how far the robots' rankings agree."""

    kind: Kind
    measure: str
    embodiments: tuple[str | None, ...]
    policies: tuple[str, ...]
    """Those that are complete on all of these embodiments."""
    kendall_w: float | None


@dataclass(frozen=True)
class TrackAgreement(Agreement):
    """Compares the fine-tune means with the open track's ratings."""

    embodiment: str | None
    kind: Kind
    measure: str


@dataclass(frozen=True)
class FineTuneScores:
    """Holds all of the fine-tune track's tables."""

    suites: tuple[Suite, ...]
    """Real ones first."""
    concordance: tuple[Concordance, ...]
    open_track: tuple[TrackAgreement, ...]
    notes: tuple[str, ...]

    @property
    def kendall_w(self) -> float | None:
        """Return W for real trials if there are any, or else for the first kind that there is."""
        return next((c.kendall_w for c in self.concordance if c.kind == self.suites[0].kind), None)

    def as_dict(self) -> dict[str, Any]:
        return {
            'tasks': [asdict(task) for suite in self.suites for task in suite.tasks],
            'embodiments': [asdict(mean) for suite in self.suites for mean in suite.means],
            'kendall_w': self.kendall_w,
            'concordance': list(map(asdict, self.concordance)),
            'open_track': list(map(asdict, self.open_track)),
            'notes': list(self.notes),
        }


def score_fine_tune(rollouts: CardRollouts, open_track: OpenTrack | None = None) -> FineTuneScores:
    """Score each embodiment and kind of trial apart. Practice is not scored."""
    counted = rollouts.kind != KINDS.index('practice')
    suites = []
    for of_kind in groups(np.flatnonzero(counted), rollouts.kind):
        for rows in groups(of_kind, rollouts.embodiment.codes):
            tasks, means = score_board(rollouts, rows)
            suites.append(Suite(means[0].embodiment, means[0].kind, tuple(tasks), tuple(means)))
    notes = list(rollouts.notes)
    if practice := int((~counted).sum()):
        notes.append(f'Practice trials are not scored: {practice}.')
    lacking = np.flatnonzero(np.isnan(rollouts.progresses()) & counted).tolist()
    if lacking and not np.isnan(rollouts.progress).all():
        notes.append(
            f'Progress is blank in {places(lacking, rollouts.place)}, so there is no progress '
            'score for those policies on those tasks.'
        )
    old = sorted({task.task for suite in suites for task in suite.tasks if task.superseded})
    if old:
        notes.append(f'Superseded versions of cards are in no mean: {", ".join(old)}.')
    agreements = [] if open_track is None else _agreements(suites, open_track, notes)
    return FineTuneScores(
        tuple(suites), tuple(_concordances(suites)), tuple(agreements), tuple(notes)
    )


def _measure(suites: Sequence[Suite]) -> str:
    """Choose progress, unless a complete policy lacks it."""
    lacking = any(None in suite.complete('progress').values() for suite in suites)
    return 'success' if lacking else 'progress'


def _concordances(suites: Sequence[Suite]) -> Iterator[Concordance]:
    for kind in KINDS:
        ranked = [s for s in suites if s.kind == kind and len(s.complete('success')) > 1]
        if len(ranked) < 2:
            continue
        measure = _measure(ranked)
        scores = [suite.complete(measure) for suite in ranked]
        shared = sorted(set(scores[0]).intersection(*scores))
        if len(shared) > 1:
            table = np.array([[of_suite[policy] for policy in shared] for of_suite in scores])
            robots = tuple(suite.embodiment for suite in ranked)
            yield Concordance(kind, measure, robots, tuple(shared), kendall_w(table))


def _agreements(
    suites: Sequence[Suite], open_track: OpenTrack, notes: list[str]
) -> list[TrackAgreement]:
    found = []
    several_robots = len({suite.embodiment for suite in suites}) > 1
    for suite in suites:
        measure = _measure([suite])
        ours = suite.complete(measure)
        if len(ours) < 2:
            continue
        rankings = _rankings(suite, open_track, several_robots, notes)
        matches = [_matched(ours, ranking, notes) for ranking in rankings]
        theirs = max(matches, key=len, default={})
        if len(theirs) > 1:
            where: dict[str, Any] = {'embodiment': suite.embodiment, 'kind': suite.kind}
            found.append(TrackAgreement(**vars(agreement(ours, theirs)), **where, measure=measure))
    return found


def _rankings(
    suite: Suite, open_track: OpenTrack, several_robots: bool, notes: list[str]
) -> Iterator[Mapping[str, float]]:
    """Yield the open track's ratings for this suite, in groups that can be compared within."""
    if not isinstance(open_track, Results):
        yield open_track
        return
    boards = list(open_track.by_board())
    one_robot = not several_robots and len({embodiment for embodiment, *_ in boards}) == 1
    for embodiment, kind, pairs in boards:
        names = {name_key(name or '') for name in (embodiment, suite.embodiment)}
        same_robot = len(names) == 1 or (one_robot and '' in names)
        if kind == suite.kind and same_robot:
            if reason := why_oversized(embodiment, kind, pairs):
                notes.append(f'The agreement with the open track is left out. {reason}')
                continue
            ratings = rank(pairs)[0].ratings
            for group in sorted({rating.group for rating in ratings}):
                yield {r.policy: r.rating for r in ratings if r.group == group}


def _matched(
    policies: Mapping[str, float], ratings: Mapping[str, float], notes: list[str]
) -> dict[str, float]:
    """Find each policy's rating: under its own name, or else under its only `name@revision`."""
    exact = {name_key(label): rating for label, rating in ratings.items()}
    matched = {}
    for policy in policies:
        key = name_key(policy)
        found = [key] if key in exact else [name for name in exact if name.startswith(f'{key}@')]
        if len(found) == 1:
            matched[policy] = exact[found[0]]
        elif found:
            notes.append(
                f'The open track has several revisions of {policy}, so the agreement leaves it out.'
            )
    return matched
