"""Runs one node as one process, from a confined start to a clean shutdown."""

import atexit
import ctypes
import faulthandler
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Protocol

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from rc_core.errors import EXIT_USER_ERROR, UserError
from rc_core.signals import exit_signals
from rc_runtime import dds
from rc_runtime.threads import thread_failures

# Below the 50 of ros2_control's own loop.
PRIORITY = 20
_SIMULATION_NICENESS = -15
# A node that hangs on its way out is killed after 30 s. By then it has said where it hung.
_SLOW_EXIT = 25
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class Wiring(Protocol):
    """Connects a library to a node's topics and services."""

    def close(self) -> None:
        """Runs while the node can still publish."""


class ExitRequest:
    """Notes a signal to exit. A second one, which `ros2 launch` sends, changes nothing."""

    def __init__(self) -> None:
        self.made = False
        for number in exit_signals():
            signal.signal(number, self._make)
            # Python puts the default back as it ends, and a late signal would then kill it.
            atexit.register(signal.signal, number, signal.SIG_IGN)

    def _make(self, *_: object) -> None:
        self.made = True


@contextmanager
def ros_node(name: str) -> Iterator[Node]:
    """A node whose DDS stays on loopback unless it was given a profile.

    A UserError ends the process with its message.
    """
    if dds.PROFILE_VARIABLE not in os.environ:
        os.environ.update(dds.environment())
    # Or malloc would return each camera frame's memory to the system, and fault it in again.
    for setting in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
        ctypes.CDLL(None).mallopt(setting, 32 * 1024 * 1024)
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


def use_real_time_priority(node: Node, priority: int = PRIORITY) -> None:
    """Put a control loop's threads ahead of ordinary programs, if the system allows it."""
    # Or a collection that walks every imported module would delay a tick by tens of milliseconds.
    gc.freeze()
    try:
        for thread in Path('/proc/self/task').iterdir():
            with suppress(ProcessLookupError):
                os.sched_setscheduler(int(thread.name), os.SCHED_FIFO, os.sched_param(priority))
    except PermissionError:
        node.get_logger().info(
            'No real-time priority (see ulimit -r): a busy computer may cause needless stops.'
        )


def use_simulation_priority() -> None:
    """Give the calling thread most of a busy core, if the system allows it.

    It is not real-time priority, because physics that fell behind would keep the core for good.
    """
    gc.freeze()  # or a full collection would hold up the readings
    with suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, 0, _SIMULATION_NICENESS)


def run_node(name: str, wire: Callable[[Node], Wiring]) -> None:
    """Spin on one thread until a signal comes, a callback raises, or another thread dies."""
    exit_request = ExitRequest()
    with ros_node(name) as node, thread_failures() as failures, ExitStack() as stack:
        executor = SingleThreadedExecutor()
        # After the wiring's close, which may spin. Left to the collector, it prints a traceback.
        stack.callback(executor.shutdown)
        stack.callback(wire(node).close)
        executor.add_node(node)
        while not (exit_request.made or failures):
            executor.spin_once(timeout_sec=0.1)
        faulthandler.dump_traceback_later(_SLOW_EXIT)
        if failures:
            # Without its thread, the node would look alive and do only part of its job.
            node.get_logger().fatal(f'Ending, because {failures[0]}')
            sys.exit(1)
