"""Gives the clock on which a site measures every age and deadline."""

import time


def now() -> float:
    """Seconds that keep counting through a suspend, and ignore changes of date. Linux only."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)
