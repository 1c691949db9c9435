"""Works out each policy's own figures: its scores, its times, and what the safety layer changed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rc_arena.summary.runs import Run
from rc_ranking.bounded_mean import bounded_mean

# A policy is pointed out if a limit changed at least this share of its steps.
OFTEN_CLAMPED = 0.25
_CURVE_POINTS = 100


@dataclass(frozen=True)
class Mean:
    """Holds a mean score from 0 to 1, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class SuccessTimes:
    """Holds the seconds of motion that a policy's successes took."""

    successes: int
    quartiles: tuple[float, ...]
    curve: tuple[tuple[float, float], ...]  # seconds, and the share of rollouts done by then


@dataclass(frozen=True)
class Waiting:
    """Holds the time for which the robot stood and waited for a policy."""

    seconds: float  # the median of a rollout
    share: float | None  # of the time from Start to the end
    latency: float | None  # of a typical call, in seconds


@dataclass(frozen=True)
class Clamping:
    """Holds the share of a policy's steps that the safety layer changed."""

    steps: int
    share: float  # at least this much, since several limits may change one step
    often: bool
    by_limit: dict[str, float]  # the largest first


@dataclass(frozen=True)
class PolicyFigures:
    """Holds what is known of one policy. A part that its rollouts do not tell is None."""

    policy: str
    name: str  # without its revision, if no other policy has that name
    rollouts: int
    successes: int
    success: Mean | None
    progress: Mean | None
    preference: Mean | None
    times: SuccessTimes | None
    waiting: Waiting | None
    clamping: Clamping | None
    endings: dict[str, int]
    reruns: int


def figures_of(runs: Sequence[Run], name: str) -> PolicyFigures:
    """Sum up the rollouts of one policy."""
    return PolicyFigures(
        policy=runs[0].policy,
        name=name,
        rollouts=len(runs),
        successes=sum(bool(run.success) for run in runs),
        success=_mean([run.success for run in runs]),
        progress=_mean([run.progress for run in runs]),
        preference=_mean([run.preference for run in runs if run.preference is not None]),
        times=_times(runs),
        waiting=_waiting([run for run in runs if run.waiting is not None]),
        clamping=clamping_of(runs),
        endings=dict(Counter(run.ending for run in runs if run.ending).most_common()),
        reruns=sum(run.rerun for run in runs),
    )


def clamping_of(runs: Iterable[Run]) -> Clamping | None:
    steps = clamped = 0
    limits: Counter[str] = Counter()
    for run in runs:
        steps += run.steps
        clamped += run.clamped_steps
        if run.clamps:
            limits.update(run.clamps)
    if not steps:
        return None
    share = min(1.0, clamped / steps)
    by_limit = {limit: min(1.0, total / steps) for limit, total in limits.most_common()}
    return Clamping(steps, share, share >= OFTEN_CLAMPED, by_limit)


def _mean(scores: Sequence[float | None]) -> Mean | None:
    """A gap leaves no mean, since it is mostly failures whose progress goes unrecorded."""
    if not scores or None in scores:
        return None
    return Mean(*bounded_mean(np.array(scores, dtype=float), np.ones(len(scores))))


def _times(runs: Sequence[Run]) -> SuccessTimes | None:
    times = np.sort([run.seconds for run in runs if run.success and run.seconds is not None])
    if not len(times):
        return None
    # Successes without a time are taken to be like those with one.
    rate = sum(bool(run.success) for run in runs) / len(runs)
    shown = np.unique(np.linspace(0, len(times) - 1, _CURVE_POINTS).round().astype(int)).tolist()
    curve = tuple((float(times[index]), rate * (index + 1) / len(times)) for index in shown)
    return SuccessTimes(len(times), tuple(np.percentile(times, [25, 50, 75]).tolist()), curve)


def _waiting(runs: Sequence[Run]) -> Waiting | None:
    if not runs:
        return None
    timed = [(run.waiting or 0.0, run.seconds) for run in runs if run.seconds]
    waited, moved = sum(pair[0] for pair in timed), sum(pair[1] for pair in timed)
    latencies = [run.latency for run in runs if run.latency is not None]
    return Waiting(
        seconds=float(np.median([run.waiting or 0.0 for run in runs])),
        share=waited / (waited + moved) if timed else None,
        latency=float(np.median(latencies)) if latencies else None,
    )
