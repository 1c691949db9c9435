"""Answers the refitter's calls, in its child process."""

from functools import cache
from typing import Any

from rc_arena.errors import describe
from rc_arena.ledger.changes import last_closure
from rc_arena.ledger.store import snapshot
from rc_arena.rating.boards import fit_board, pairs_by_board
from rc_arena.rating.fit import BoardKey
from rc_arena.results.tracks import counted_scenes
from rc_ranking import Kind, Scene


def list_boards(ledger: str) -> dict[str, Any]:
    """Reads the ledger afresh. Gives each board's embodiment, kind and number of trials."""
    _read.cache_clear()
    try:
        closure, boards = _read(ledger)
    except Exception as error:  # noqa: BLE001 - its text could name a policy of an open pair
        return {'failure': describe(error)}
    sizes = [(*key, len(pairs)) for key, pairs in boards.items()]
    return {'last_closure': closure, 'boards': sizes}


def fit_listed_board(ledger: str, embodiment: str, kind: Kind, method: str) -> str:
    """Fits one board from the last reading of the ledger, and gives it as JSON."""
    closure, boards = _read(ledger)
    key = BoardKey(embodiment, kind)
    return fit_board(key, boards.get(key, []), method, closure).model_dump_json()


@cache
def _read(path: str) -> tuple[int, dict[BoardKey, list[Scene]]]:
    with snapshot(path) as ledger:
        return last_closure(ledger), pairs_by_board(counted_scenes(ledger).values())
