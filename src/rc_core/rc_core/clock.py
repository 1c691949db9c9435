"""The clock that every age and deadline at a site is measured on."""

import time


def now() -> float:
    """Seconds that keep counting through a suspend, and ignore changes of date. Linux only."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)
