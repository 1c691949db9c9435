"""What one stretch of a load cost, and how long its calls took."""

import asyncio
import re
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from bench.arena.load import Load


@dataclass(frozen=True)
class Stretch:
    duration: float
    seconds: dict[str, list[float]]  # by kind of call
    cores: dict[str, float]

    @property
    def calls_a_second(self) -> float:
        return len(self.seconds['relay']) / self.duration

    def milliseconds(self, kind: str, percentile: float) -> float:
        return float(np.percentile(self.seconds[kind], percentile)) * 1000


async def measure(load: Load, server: psutil.Process, duration: float) -> Stretch:
    before, started = _cpu_seconds(server), time.perf_counter()
    load.seconds.clear()
    await asyncio.sleep(duration)
    seconds = {kind: list(values) for kind, values in load.seconds.items()}
    duration = time.perf_counter() - started
    used = _cpu_seconds(server) - before
    threads = [used.pop(key) for key in list(used) if isinstance(key, int)]
    used['busiest thread'] = max(threads)
    return Stretch(duration, seconds, {str(key): cpu / duration for key, cpu in used.items()})


def peak_megabytes(server: psutil.Process) -> dict[str, float]:
    """Each process's own peak, whenever that was."""
    peaks: Counter[str] = Counter()
    for process in _family(server):
        status = Path(f'/proc/{process.pid}/status').read_text()
        peaks[_part(process)] += int(re.findall(r'VmHWM:\s+(\d+)', status)[0]) * 1024 / 1e6
    return peaks


def _cpu_seconds(server: psutil.Process) -> Counter[str | int]:
    """By part, and by each of the server's threads."""
    used: Counter[str | int] = Counter({'generator': time.process_time()})
    for process in _family(server):
        with suppress(psutil.NoSuchProcess):
            part = _part(process)
            used[part] += sum(process.cpu_times()[:2])
            if part == 'server':
                used.update(
                    {each.id: each.user_time + each.system_time for each in process.threads()}
                )
    return used


def _family(server: psutil.Process) -> list[psutil.Process]:
    return [server, *server.children(recursive=True)]


def _part(process: psutil.Process) -> str:
    """The arena's helpers, such as its fit worker, give way to it."""
    return 'workers' if process.nice() > psutil.Process().nice() else 'server'
