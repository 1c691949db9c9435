"""Fits every board of a ledger."""

from pathlib import Path

from rc_arena.errors import describe
from rc_arena.ledger import changes
from rc_arena.ledger.store import snapshot
from rc_arena.rating.fit import Fit, FittedBoard
from rc_arena.results.tracks import results_in
from rc_ranking import MatchState, Results, rank


def fit_as_json(ledger: str, method: str) -> str:
    """Is what the refitter calls in its child process."""
    return fit_ledger(Path(ledger), method).model_dump_json()


def fit_ledger(path: Path, method: str) -> Fit:
    try:
        with snapshot(path) as ledger:
            last_closure, results = changes.last_closure(ledger), results_in(ledger)
        boards = tuple(_fit_board(part, method) for _, _, part in results.by_board())
    except Exception as error:  # noqa: BLE001 - no failed fit may stop the arena
        return Fit(failure=describe(error))
    return Fit(last_closure=last_closure, boards=boards)


def _fit_board(results: Results, method: str) -> FittedBoard:
    (board,) = rank(results, method)
    # Matchmaking needs logits, which mean progress is not in.
    estimate = None if board.method == 'progress' else board.estimate
    state = MatchState.from_results(board.counted, estimate)
    return FittedBoard(
        embodiment=board.embodiment or '',
        kind=board.kind,
        method=board.method,
        pairs=board.pairs,
        ratings=board.ratings,
        notes=board.notes,
        set_aside=board.set_aside,
        policies=state.policies,
        meetings=state.meetings.tolist(),
        outcome_variance=state.outcome_variance.tolist(),
        ability=state.ability.tolist(),
        covariance=state.covariance.tolist(),
    )
