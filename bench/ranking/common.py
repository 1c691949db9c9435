"""What the sections share."""

import os
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from tabulate import tabulate

from rc_ranking import Results, write_csv
from rc_ranking.analysis.simulation import SimulatedArena, balanced_sides
from rc_ranking.arrays import Floats

Value = TypeVar('Value')


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    effort: float = 1.0

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    def rngs(self, purpose: str, count: int) -> list[np.random.Generator]:
        return self.rng(purpose).spawn(max(2, round(count * self.effort)))


def abilities(rng: np.random.Generator, policies: int = 8) -> Floats:
    return rng.normal(0, 0.6, policies)


def simulate(ability: Floats, pairs: int, rng: np.random.Generator, **arena: Any) -> Results:
    sides = balanced_sides(len(ability), pairs, rng)
    return SimulatedArena(ability, pairs, rng, **arena).run(sides)


@contextmanager
def saved(results: Results) -> Iterator[Path]:
    """A temporary results file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, 'pairs.csv')
        with path.open('w', newline='') as stream:
            write_csv(results, stream)
        yield path


def cpu_seconds() -> float:
    """Of this process and its finished children."""
    return time.process_time() + os.times().children_user + os.times().children_system


def timed(work: Callable[[], Value]) -> tuple[Value, float, float]:
    """The result, the wall time and the CPU time."""
    wall, cpu = time.perf_counter(), cpu_seconds()
    return work(), time.perf_counter() - wall, cpu_seconds() - cpu


def with_error(runs: ArrayLike, scale: float = 100, digits: int = 1) -> str:
    """The mean of independent runs, and its standard error."""
    values = scale * np.asarray(runs, dtype=float)
    return f'{values.mean():.{digits}f} ± {values.std(ddof=1) / np.sqrt(len(values)):.{digits}f}'


def with_spread(resampled: Floats, digits: int) -> str:
    """A figure, and its standard error from the resamples that follow it."""
    return f'{resampled[0]:.{digits}f} ± {resampled[1:].std():.{digits}f}'


def crossing(sizes: Sequence[float], errors: Floats, target: float) -> Floats:
    """Where a line through each row of errors meets the target, on logarithmic scales."""
    slope, intercept = np.polyfit(np.log(sizes), np.log(errors.T), 1)
    needed: Floats = np.exp((np.log(target) - intercept) / slope)
    return needed


def needed_for_order(sizes: Sequence[float], in_order: Floats, target: float) -> Floats:
    """Where each curve of the share in order meets the target. A line is steadier than two points.

    With normal abilities and errors, tan(pi x the misordered share) is the ratio of their
    deviations, so its logarithm falls in a line with that of the trials.
    """
    return crossing(sizes, np.tan(np.pi * (1 - in_order)), np.tan(np.pi * (1 - target)))


def without(results: Results, columns: Sequence[str]) -> Results:
    blank = Results.from_columns(results.policy)
    hidden: dict[str, Any] = {name: getattr(blank, name) for name in columns}
    return replace(results, **hidden)


def show(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(tabulate(rows, headers, tablefmt='github', disable_numparse=True), end='\n\n', flush=True)
