"""Brings an error that ends a thread to the notice of the node's main thread."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any


@contextmanager
def thread_failures() -> Iterator[list[str]]:
    """Yield a list that gains a sentence for each thread that dies. Its traceback is printed."""
    failures: list[str] = []
    print_traceback = threading.excepthook

    def note(death: threading.ExceptHookArgs) -> None:
        print_traceback(death)
        name = death.thread.name if death.thread else 'unknown'
        failures.append(f'the thread {name!r} failed with {death.exc_value!r}')

    threading.excepthook = note
    try:
        yield failures
    finally:
        threading.excepthook = print_traceback


def unawaited(task: Future[Any]) -> None:
    """Treat an error in a pool's task, whose result nobody reads, as the death of a thread."""
    task.add_done_callback(_report)


def _report(task: Future[Any]) -> None:
    if not task.cancelled() and (error := task.exception()):
        death = (type(error), error, error.__traceback__, threading.current_thread())
        threading.excepthook(threading.ExceptHookArgs(death))
