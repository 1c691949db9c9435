"""Chooses the score that a question is about."""

from dataclasses import dataclass

import numpy as np

from rc_ranking.arrays import Bools, Floats
from rc_ranking.errors import ResultsError
from rc_ranking.results import Results, Rollouts, refuse
from rc_ranking.trials import Side

MEASURES = ('progress', 'success', 'preference', 'time')


@dataclass(frozen=True)
class Measure:
    """Names a score from 0 to 1. Without a name, it is the first of MEASURES that was recorded."""

    name: str | None = None
    time_limit: float | None = None
    """In seconds, for `time`."""

    def __post_init__(self) -> None:
        if self.name not in (None, *MEASURES):
            raise ResultsError(f'unknown measure {self.name!r}: choose from {", ".join(MEASURES)}')
        if self.name == 'time' and self.time_limit is None:
            raise ResultsError('time needs a time limit: the seconds that a failure counts as')
        if self.name != 'time' and self.time_limit is not None:
            raise ResultsError('a time limit is only for comparing on time')
        if self.time_limit is not None and not 0 < self.time_limit < np.inf:
            raise ResultsError(f'the time limit must be above 0 seconds, not {self.time_limit:g}')

    def scores(self, trials: Results | Rollouts, used: Bools) -> tuple[str, Floats]:
        """Return the name and every score. A gap is refused: another measure may favour another."""
        scores = {'progress': trials.progresses(), 'success': trials.success}
        if isinstance(trials, Results):
            scores |= {'success': trials.successes(), 'preference': trials.preference}
        if self.time_limit is not None:
            scores['time'] = time_score(scores['success'], trials.seconds, self.time_limit)
        if not used.any():
            name = self.name or MEASURES[0]
            return name, scores.get(name, scores['success'])
        # A success implies full progress, which does not mean that progress was scored.
        recorded = scores | {'progress': trials.progress}
        if 'time' in recorded:
            recorded['time'] = trials.seconds
        present = [name for name, values in recorded.items() if not np.isnan(values[used]).all()]
        name = self.name or present[0]
        column = 'seconds' if name == 'time' else name
        if name not in present:
            raise ResultsError(f'these trials have no {column}: compare on {" or ".join(present)}')
        complete = [other for other in present if not np.isnan(scores[other][used]).any()]
        lacking = (np.isnan(scores[name]) & used).reshape(len(used), -1).any(axis=1)
        others = f', or compare on {" or ".join(complete)}' if complete else ''
        refuse(lacking, trials.place, f'{column} is missing: fill it in{others}')
        return name, scores[name]

    def first_try(self, side: Side) -> float | None:
        """Return the score of a side's first try, or None if it has none."""
        if side.rerun or self.name == 'preference':
            return None
        if self.time_limit is not None:
            success, seconds = np.array([[side.success], [side.seconds]], dtype=float)
            return float(time_score(success, seconds, self.time_limit)[0])
        return side.progress if self.name == 'progress' else side.success


def time_score(success: Floats, seconds: Floats, limit: float) -> Floats:
    """Return the share of the time limit that a success left unused. A failure scores 0.

    Success and speed are one score, so nobody has to choose between them after seeing the results.
    """
    return np.where(success == 0, 0.0, success * np.clip(1 - seconds / limit, 0, 1))
