"""Answers the refitter's calls, in its child process."""

from functools import cache
from typing import Any, NamedTuple

from rc_arena.errors import describe
from rc_arena.ledger.changes import last_closure
from rc_arena.ledger.shifts import count_held
from rc_arena.ledger.store import snapshot
from rc_arena.rating.boards import fit_board, pairs_by_board
from rc_arena.rating.fit import BoardKey, FittedBoard
from rc_arena.results.tracks import counted_scenes
from rc_ranking import Kind, Scene


class _Reading(NamedTuple):
    """Holds each board's trials: those that may be shown, and those with the held ones too."""

    last_closure: int
    named: dict[BoardKey, list[Scene]]
    whole: dict[BoardKey, list[Scene]]


def list_boards(ledger: str) -> dict[str, Any]:
    """Reads the ledger afresh. Gives each board's embodiment, kind and number of trials."""
    _read.cache_clear()
    try:
        closure, named, whole = _read(ledger)
    except Exception as error:  # noqa: BLE001 - its text could name a policy of an open pair
        return {'failure': describe(error)}
    sizes = [(*key, len(named.get(key, ()))) for key in whole]
    return {'last_closure': closure, 'boards': sizes}


def fit_listed_board(ledger: str, embodiment: str, kind: Kind, method: str) -> str:
    """Fits one board from the last reading of the ledger, and gives it as JSON.

    The trials that a shift holds back steer the draws, but change nothing that is published.
    """
    reading, key = _read(ledger), BoardKey(embodiment, kind)
    named, whole = reading.named.get(key, []), reading.whole.get(key, [])
    board = fit_board(key, whole, method, reading.last_closure)
    if (held := len(whole) - len(named)) > 0:
        shown = FittedBoard(embodiment=embodiment, kind=kind, method=method, pairs=0)
        if named:
            shown = fit_board(key, named, method, reading.last_closure)
        notes = *shown.notes, f"Trials held back until their operator's shift ends: {held}."
        board = shown.model_copy(update={'matchmaking': board.matchmaking, 'notes': notes})
    return board.model_dump_json()


@cache
def _read(path: str) -> _Reading:
    with snapshot(path) as ledger:
        named = pairs_by_board(counted_scenes(ledger).values())
        if not count_held(ledger):
            return _Reading(last_closure(ledger), named, named)
    with snapshot(path, see_held=True) as ledger:
        whole = pairs_by_board(counted_scenes(ledger).values())
        return _Reading(last_closure(ledger), named, whole)
