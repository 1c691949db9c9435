"""Defines the forms in which evaluations and their videos are published."""

from typing import Any, NamedTuple

Document = dict[str, Any]


class Video(NamedTuple):
    """Says where a published video is stored."""

    name: str  # in the URL
    key: str  # in the store
    size: int
    sha256: str
