"""Writes names and numbers for the pages."""

from datetime import datetime
from pathlib import PurePosixPath

from rc_arena.published.names import policy_slug
from rc_arena.records import Document
from rc_arena.summary.wording import percent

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
SLIPS = {
    'finish': 'A Finish that was undone',
    'unsafe': 'An “unsafe” that was taken back',
    'preference': 'A preference that was corrected',
}


def chance(value: float | None) -> str:
    if value is not None and not 0.01 <= value <= 0.99:
        return '>99%' if value > 0.99 else '<1%'
    return percent(value)


def points(rating: float, method: str) -> str:
    """Mean progress is a share, where every other method gives points."""
    return f'{rating:.1%}' if method in ('progress', 'scores') else f'{rating:.0f}'


def moment(text: str) -> str:
    date = datetime.fromisoformat(text)
    return f'{date.day} {date:%b %Y, %H:%M} UTC'


def board_title(board: Document) -> str:
    kind = '' if board['kind'] == 'real' else f' ({board["kind"]})'
    return f'{board["embodiment"]}, {board["track"]} track{kind}'


def preference_is_outdated(evaluation: Document) -> bool:
    """Tell whether a corrected score contradicts what the operator preferred."""
    preference, sides = evaluation['preference'], evaluation['sides']
    if not preference or not any(side['first_score'] for side in sides):
        return False
    best = max((side['success'], side['progress']) for side in sides)
    leaders = [side['side'] for side in sides if (side['success'], side['progress']) == best]
    return len(leaders) == 1 if preference == 'tie' else preference not in leaders


def filter_words(wanted: Document) -> str:
    """Describe a list's filter, in words that follow "Only those"."""
    against = wanted['opponent'] and f' against {wanted["opponent"]}'
    parts = (
        wanted['counted'] and 'that count',
        f'that {wanted["policy"]} {wanted["result"]}{against}' if wanted['result'] else against,
        wanted['difficulty'] and f'at difficulty {wanted["difficulty"]}',
        wanted['category'] and f'in the category “{wanted["category"]}”',
        wanted['video'] and 'with a video',
        wanted['words'].strip() and f'with the words “{wanted["words"]}”',
    )
    return ', '.join(part.strip() for part in parts if part)


def policy_path(board: Document, policy: str) -> str:
    """A policy without a page of its own leads to its evaluations."""
    if policy in board['ranked']:
        return f'policies/{board["slug"]}/{policy_slug(policy)}.html'
    return f'evaluations/{board["slug"]}/of-{policy_slug(policy)}/1.html'


def poster_path(video: str) -> str:
    return f'posters/{PurePosixPath(video).stem}.jpg'


FILTERS = chance, points, moment, board_title, filter_words, poster_path
