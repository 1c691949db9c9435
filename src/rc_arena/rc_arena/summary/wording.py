"""Writes names and numbers for the report and the pages."""

ENDINGS = {
    'finished': 'Ended by the operator',
    'done': 'Ended by the policy',
    'budget': 'Ran to its timeout',
    'policy_fault': 'Policy crashed, hung or sent bad actions',
    'unsafe_motion': 'Stopped for unsafe motion',
    'collision': 'Stopped by a collision',
    'safety_stop': 'Stopped for safety',  # a results file does not say why
}
KINDS = {
    'simulated': 'These trials ran in a simulator. They say nothing about a real robot.',
    'scripted': 'A script scored these trials, not a person. They are kept apart from real ones.',
}
LIMITS = {
    'position': "A joint's range",
    'step': 'The size of one step',
    'speed': 'Speed',
    'acceleration': 'Acceleration',
    'lead': "A command's lead over its joint",
    'body': "The robot's own body",
    'surface': 'The work surface',
    'keep_out': 'A keep-out zone',
    'reach': "A hand's reach",
}


def percent(share: float | None) -> str:
    return '\N{EN DASH}' if share is None else f'{share:.0%}'


def at_least(share: float) -> str:
    return 'all' if share >= 1 else f'at least {int(100 * share)}%'


def lead(share: float) -> str:
    """Write a difference of shares in percentage points, with its sign."""
    points = round(100 * share)
    return f'{points:+d}'.replace('-', '\N{MINUS SIGN}') if points else '0'


def number(value: float) -> str:
    return f'{value:,.0f}'


def count(value: int, one: str, several: str = '') -> str:
    plural = several or f'{one}s'
    return f'{value:,} {one if value == 1 else plural}'


def duration(seconds: float) -> str:
    return f'{seconds * 1000:.0f} ms' if seconds < 1 else f'{seconds:.1f} s'


FILTERS = percent, at_least, lead, number, count, duration
