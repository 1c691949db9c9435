"""Writes names and numbers for the pages."""

from datetime import datetime

from rc_arena.records import Document

# A short name, and what the ranking reads.
METHODS = {
    'dcr-graded': (
        'Progress',
        'Rated on how far each policy got, allowing for how hard each task was.',
    ),
    'dcr': ('Success', 'Rated on finished tasks alone, allowing for how hard each task was.'),
    'btd': (
        'Preference',
        'Rated on which policy did better on each scene, by preference or else by score.',
    ),
    'task-bt': ('Preference by task', 'Rated on preferences, allowing for kinds of task.'),
    'elo': ('Elo', 'Rated on preferences in order of date, so that recent trials count most.'),
    'progress': ('Mean progress', 'Plain mean progress, with no allowance for tasks.'),
}
ENDINGS = {
    'finished': 'Ended by the operator',
    'done': 'Ended by the policy',
    'budget': 'Ran to its timeout',
    'policy_fault': 'Policy crashed, hung or sent bad actions',
    'unsafe_motion': 'Stopped for unsafe motion',
    'collision': 'Stopped by a collision',
}
SLIPS = {
    'finish': 'A Finish that was undone',
    'unsafe': 'An “unsafe” that was taken back',
    'preference': 'A preference that was corrected',
}
KINDS = {
    'simulated': 'These trials ran in a simulator. They say nothing about a real robot.',
    'scripted': 'A script scored these trials, not a person. They are kept apart from real ones.',
}


def percent(share: float | None) -> str:
    return '\N{EN DASH}' if share is None else f'{share:.0%}'


def chance(value: float | None) -> str:
    if value is not None and not 0.01 <= value <= 0.99:
        return '>99%' if value > 0.99 else '<1%'
    return percent(value)


def points(rating: float, method: str) -> str:
    """Mean progress is a share, where every other method gives points."""
    return f'{rating:.1%}' if method in ('progress', 'scores') else f'{rating:.0f}'


def number(value: float) -> str:
    return f'{value:,.0f}'


def count(value: int, one: str, several: str = '') -> str:
    plural = several or f'{one}s'
    return f'{value:,} {one if value == 1 else plural}'


def duration(seconds: float) -> str:
    return f'{seconds * 1000:.0f} ms' if seconds < 1 else f'{seconds:.1f} s'


def moment(text: str) -> str:
    date = datetime.fromisoformat(text)
    return f'{date.day} {date:%b %Y, %H:%M} UTC'


def board_title(board: Document) -> str:
    kind = '' if board['kind'] == 'real' else f' ({board["kind"]})'
    return f'{board["embodiment"]}, {board["track"]} track{kind}'


FILTERS = percent, chance, points, number, count, duration, moment, board_title
