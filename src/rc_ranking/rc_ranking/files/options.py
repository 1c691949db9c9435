"""Defines what a user can say about how their sheets are laid out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class SheetOptions:
    """Says how to read files that are not laid out as ours."""

    columns: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    """The heading of each column that has another. With an empty one, the column is not read.

    Several headings for `success` or `progress` are a column for each policy.
    """
    success_words: Sequence[str] = ()
    """What a success is called. Anything else in its column is then a failure."""
    same_scenes: bool = False
    """Whether a scene's name means the same arrangement in every file.

    With a column for each policy: whether each row is one arrangement.
    """


AS_THEY_ARE = SheetOptions()
