"""What one stretch of a load cost, and how long its calls took."""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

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


@contextmanager
def peak_megabytes(server: psutil.Process) -> Iterator[Counter[str]]:
    """Filled with the most that was held at once. Pages that processes share count once."""
    peaks: Counter[str] = Counter()
    done = threading.Event()

    def watch() -> None:
        while not done.wait(1):
            now: Counter[str] = Counter()
            for process in _family(server):
                with suppress(psutil.NoSuchProcess):
                    now[_part(process)] += process.memory_full_info().pss // 10**6
            now['together'] = now.total()
            peaks.update(now - peaks)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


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
