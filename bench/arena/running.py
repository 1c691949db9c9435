"""Starts a server and its load, and shows what they did."""

import asyncio
import gc
from collections.abc import AsyncIterator, Coroutine, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import click
import psutil
from tabulate import tabulate

from bench.arena.load import Load
from harness.big_ledger import Member
from harness.lab import Program

LIMIT_MS = 50
SETTLING_SECONDS = 8.0


@contextmanager
def started(command: list[object], log: Path) -> Iterator[psutil.Process]:
    program = Program(command, log).start()
    try:
        yield psutil.Process(program.process.pid)
    finally:
        program.stop()


@asynccontextmanager
async def running(work: Iterable[Coroutine[Any, Any, None]]) -> AsyncIterator[None]:
    """Any failure among them ends the benchmark."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(each) for each in work]
        yield
        for task in tasks:
            task.cancel()


async def settle() -> None:
    await asyncio.sleep(SETTLING_SECONDS)
    gc.freeze()  # or the generator's own collections would be timed


@asynccontextmanager
async def online(load: Load, policies: Iterable[Member]) -> AsyncIterator[None]:
    accepted = {member: asyncio.Event() for member in policies}
    async with running(load.policy(*each) for each in accepted.items()):
        await asyncio.wait_for(asyncio.gather(*(event.wait() for event in accepted.values())), 120)
        yield


def show(rows: Iterable[Iterable[object]], headers: list[str], numbers: str) -> None:
    click.echo(tabulate(rows, headers, 'github', numbers) + '\n')
