"""Sums up the rollouts of `colosseum try`, in words and as JSON."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from rc_ranking.rates import Rates


@dataclass(frozen=True)
class TriedRollout:
    """Holds how one rollout went. Its times are simulated, and include the waits for the policy."""

    seed: int
    success: bool
    progress: float
    conditions_met: tuple[bool, ...]
    steps: int
    calls: int
    seconds: float
    seconds_to_success: float | None
    clamps: dict[str, int]
    """The steps on which each limit changed what was asked."""
    failed: bool
    """It did not run to its end. A low score is no such failure."""
    ending: str

    def line(self) -> str:
        return (
            f'seed {self.seed}: progress {self.progress:.2f}, {self.steps} steps, {self.calls} '
            f'calls, steps clamped: {_counts(self.clamps)}; '
            f'{"FAILED: " if self.failed else ""}{self.ending}'
        )


@dataclass(frozen=True)
class Tried:
    """Holds one policy's rollouts, and the folder of their pictures."""

    policy: str
    embodiment: str
    pictures: Path
    rollouts: Sequence[TriedRollout]

    def as_dict(self) -> dict[str, Any]:
        times = [r.seconds_to_success for r in self.rollouts if r.seconds_to_success is not None]
        clamps: Counter[str] = Counter()
        for rollout in self.rollouts:
            clamps.update(rollout.clamps)
        scores = np.array([(r.success, r.progress) for r in self.rollouts], dtype=float)
        return {
            'policy': self.policy,
            'embodiment': self.embodiment,
            **asdict(Rates.of(*scores.T)),
            'successes': sum(rollout.success for rollout in self.rollouts),
            'failed': sum(rollout.failed for rollout in self.rollouts),
            'seconds': median(rollout.seconds for rollout in self.rollouts),
            'seconds_to_success': median(times) if times else None,
            'steps': sum(rollout.steps for rollout in self.rollouts),
            'clamps': dict(clamps),
            'pictures': str(self.pictures),
            'rollouts': list(map(asdict, self.rollouts)),
        }

    def lines(self) -> list[str]:
        total = self.as_dict()

        def with_interval(name: str) -> str:
            low, high = total[f'{name}_low'], total[f'{name}_high']
            return f'{total[name]:.0%} (95% interval {low:.0%} to {high:.0%})'

        time = f'median time: {total["seconds"]:.1f} s for a rollout'
        if total['seconds_to_success'] is not None:
            time += f', {total["seconds_to_success"]:.1f} s to success'
        return [
            f'success: {total["successes"]} of {len(self.rollouts)}, {with_interval("success")}',
            f'mean progress: {with_interval("progress")}',
            time,
            f'clamped, of {total["steps"]} steps: {_counts(total["clamps"])}',
            f'pictures: {self.pictures}',
        ]


def _counts(clamps: Mapping[str, int]) -> str:
    often_first = Counter(clamps).most_common()
    return ', '.join(f'{limit} {count}' for limit, count in often_first if count) or 'none'
