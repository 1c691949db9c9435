"""Provides timers that simulated time cannot freeze, and lets threads reach the executor."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import ParamSpec

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.timer import Timer

P = ParamSpec('P')


def every(node: Node, period: float, callback: Callable[[], None]) -> Timer:
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class Inbox:
    """Runs what other threads post on the node's executor, in order."""

    def __init__(self, node: Node) -> None:
        self._calls: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._guard = node.create_guard_condition(self._drain)

    def post(self, call: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        self._calls.put(partial(call, *args, **kwargs))
        self._guard.trigger()

    def _drain(self) -> None:
        while not self._calls.empty():
            self._calls.get()()
