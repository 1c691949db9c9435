"""What the whole-system tests share. All that they drive is the real thing, in its own process."""

import time


def wait_for(condition, what, timeout=60.0):
    """Return the condition's first true value. `what` may be a function, for a fresh account."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, what() if callable(what) else f'no sign of {what}'
        time.sleep(0.02)
    return value


def destroy(node, entity):
    """On the thread that spins the node. From another, rclpy's executor may trip over it."""
    kind = type(entity).__name__.lower()
    task = node.executor.create_task(getattr(node, f'destroy_{kind}'), entity)
    wait_for(task.done, f'the end of the {kind}')
