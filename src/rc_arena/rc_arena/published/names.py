"""Makes names that are safe in a URL and as a file on any system."""

import hashlib
import re

from rc_core.records import OPEN_TRACK


def board_slug(embodiment: str | None, track: str, kind: str) -> str:
    """An embodiment's name has no dash."""
    marks = [mark for mark in (track, kind) if mark not in (OPEN_TRACK, 'real')]
    return '-'.join([embodiment or '', *marks])


def policy_slug(policy: str) -> str:
    """A name that had to be changed gets a dot and a hash, which no unchanged name has."""
    plain = re.sub('[^a-z0-9_-]', '-', policy.lower())
    if plain == policy:
        return policy
    return f'{plain}.{hashlib.sha256(policy.encode()).hexdigest()[:12]}'
