"""Runs one node as one process, from a confined start to a clean shutdown."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Protocol

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from rc_core.errors import EXIT_USER_ERROR, UserError
from rc_runtime import dds


class Wiring(Protocol):
    """Connects a library to a node's topics and services."""

    def close(self) -> None:
        """Runs while the node can still publish."""


class ExitRequest:
    """Set by SIGINT or SIGTERM. A second signal, which `ros2 launch` sends, changes nothing."""

    def __init__(self) -> None:
        self.made = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._make)

    def _make(self, *_: object) -> None:
        self.made = True


@contextmanager
def ros_node(name: str) -> Iterator[Node]:
    """A node whose DDS stays on loopback unless it was given a profile.

    A UserError ends the process with its message.
    """
    if dds.PROFILE_VARIABLE not in os.environ:
        os.environ.update(dds.environment())
    # rclpy's own handlers would close the context before a last hold could be published.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(name)
    try:
        yield node
    except UserError as error:
        node.get_logger().fatal(str(error))
        sys.exit(EXIT_USER_ERROR)
    finally:
        node.destroy_node()
        rclpy.try_shutdown()


def run_node(name: str, wire: Callable[[Node], Wiring]) -> None:
    """Spin on one thread until a signal comes, or a callback raises SystemExit."""
    exit_request = ExitRequest()
    with ros_node(name) as node, closing(wire(node)):
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not exit_request.made:
            executor.spin_once(timeout_sec=0.1)
