"""Works out how long a trial waits for loading, and keeps one slow policy from slowing the rest.

Every side waits as long as the slowest policy of its pool would, so that the wait tells nothing.
A shared arena therefore draws a trial's longest wait first, and leaves the slower policies out of
that trial's pool. A slow policy is drawn less often, and costs the sites little on average.
"""

from random import Random

# A load that overran the common wait would stand out, so the wait leaves room.
LOAD_WAIT_FACTOR = 1.25
LOAD_WAIT_MARGIN = 0.5
# In seconds. A policy that needs n times the usual wait is in one pool of n.
USUAL_WAIT = 5.0
LONGEST_WAIT = 120.0


def wait_for(load_seconds: float) -> float:
    """Return the wait that hides a load of this length."""
    return load_seconds * LOAD_WAIT_FACTOR + LOAD_WAIT_MARGIN if load_seconds else 0.0


def draw_longest_wait(random: Random) -> float:
    return min(USUAL_WAIT / (1 - random.random()), LONGEST_WAIT)


def slow_load_notice(label: str, load_seconds: float) -> str:
    """Tell a team how its loading time affects the draws, if it does."""
    wait = wait_for(load_seconds)
    if wait <= USUAL_WAIT:
        return ''
    share = f'in only {USUAL_WAIT / wait:.0%} of the trials'
    when = share if wait <= LONGEST_WAIT else 'only where no two quicker policies are online'
    return (
        f'{label} takes {load_seconds:.0f} s to load, so it can be drawn {when}. '
        'Serve it alone, and it stays loaded'
    )
