"""What the sections share."""

import os
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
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


def show(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(tabulate(rows, headers, tablefmt='github', disable_numparse=True), end='\n\n', flush=True)
