"""Stores a column of names compactly, and decides which spellings are one name."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rc_ranking.arrays import Ints

# What logs and fixed-width exports leave around a name: colour codes and NULs.
_UNSEEN = re.compile(r'\x1b\[[0-9;]*m|\x00')


def tidy(name: str) -> str:
    """Remove stray and invisible spaces from a name."""
    if not name.isascii():
        name = unicodedata.normalize('NFC', name).replace('\u200b', '').replace('\ufeff', '')
    return ' '.join(name.split())


def name_key(name: str) -> str:
    """Return the key that all spellings of one name share."""
    return tidy(_UNSEEN.sub('', name)).casefold()


@dataclass(frozen=True, eq=False)
class Labels:
    """Holds a column of names: `names[codes[row]]` is a row's name, and code -1 is a blank.

    The names are sorted, and all are in use.
    """

    codes: Ints
    names: tuple[str, ...]

    @classmethod
    def of(cls, values: Iterable[str | None]) -> 'Labels':
        seen: dict[str, int] = {}
        codes = [seen.setdefault(value or '', len(seen)) for value in values]
        return cls.merging(np.array(codes, dtype=np.int64), list(seen))

    @classmethod
    def blank(cls, rows: int) -> 'Labels':
        return cls(np.full(rows, -1), ())

    @classmethod
    def merging(cls, codes: Ints, spellings: Sequence[str]) -> 'Labels':
        """Merge spellings that differ in case or spaces, under the most frequent one."""
        uses: dict[str, int] = {}
        tidied = [tidy(spelling) for spelling in spellings]
        counts = np.bincount(codes.ravel(), minlength=len(tidied)).tolist()
        for name, count in zip(tidied, counts, strict=True):
            if count and name_key(name):
                uses[name] = uses.get(name, 0) + count
        rarest_first = sorted(uses, key=lambda name: (uses[name], name))
        keys = {name: name_key(name) for name in rarest_first}
        shown = {key: name for name, key in keys.items()}
        position = {key: index for index, key in enumerate(sorted(shown))}
        recode = np.array([position.get(keys.get(name, ''), -1) for name in tidied], dtype=np.int64)
        return cls(recode[codes], tuple(shown[key] for key in position))

    def take(self, rows: Ints) -> 'Labels':
        codes = self.codes[rows]
        uses = np.bincount(codes.ravel() + 1, minlength=1)[1:]  # without the blanks
        used = np.flatnonzero(uses)
        recode = np.full(len(self.names) + 1, -1)
        recode[used] = np.arange(len(used))
        return Labels(recode[codes], tuple(self.names[index] for index in used.tolist()))

    def lookalikes(self) -> list[list[str]]:
        """Group the names that differ only in punctuation, spaces or the width of letters."""
        groups: dict[str, list[str]] = {}
        for name in self.names:
            letters = filter(str.isalnum, name_key(unicodedata.normalize('NFKC', name)))
            groups.setdefault(''.join(letters), []).append(name)
        return [names for names in groups.values() if len(names) > 1]

    def name(self, code: int) -> str | None:
        return self.names[code] if code >= 0 else None

    def find(self, name: str) -> int | None:
        keys = [name_key(known) for known in self.names]
        return keys.index(name_key(name)) if name_key(name) in keys else None
