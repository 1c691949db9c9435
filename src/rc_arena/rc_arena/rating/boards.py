"""Fits a ledger's boards one by one, so that a failure stays with its board."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from rc_arena.rating.fit import BoardKey, FittedBoard, Matchmaking
from rc_ranking import KINDS, MatchState, Pair, Results, ResultsError, Scene, rank
from rc_ranking.models.methods import check_size

Trial = TypeVar('Trial', Pair, Scene)


def pairs_by_board(pairs: Iterable[Trial]) -> dict[BoardKey, list[Trial]]:
    """Sorts trials onto their boards, real ones first. Practice has no board."""
    boards: dict[BoardKey, list[Trial]] = defaultdict(list)
    for pair in pairs:
        if pair.kind != 'practice':
            boards[BoardKey(pair.embodiment or '', pair.kind)].append(pair)
    in_order = sorted(boards, key=lambda key: (KINDS.index(key.kind), key.embodiment))
    return {key: boards[key] for key in in_order}


def rankable_results(pairs: Iterable[Pair | Scene]) -> Results:
    """Gives one board's results. Raises a ResultsError at once if the board is too large."""
    results = Results.from_scenes(pairs)
    check_size(results)
    return results


def failure_reason(error: Exception) -> str:
    """Says why a board could not be fitted, in words that may be published."""
    if isinstance(error, ResultsError):
        return str(error)
    return f'the fit ended with an internal error ({type(error).__name__})'


def fit_board(
    key: BoardKey, pairs: Sequence[Pair | Scene], method: str, last_closure: int
) -> FittedBoard:
    """Fits one board. If that fails, the board that it returns says why."""
    try:
        (board,) = rank(rankable_results(pairs), method)
        # Matchmaking needs logits, which mean progress is not in.
        estimate = None if board.method == 'progress' else board.estimate
        state = MatchState.from_results(board.counted, estimate)
    except Exception as error:  # noqa: BLE001 - whatever failed, the other boards go on
        return FittedBoard.failed(key, method, len(pairs), failure_reason(error))
    return FittedBoard(
        embodiment=key.embodiment,
        kind=key.kind,
        method=board.method,
        pairs=board.pairs,
        ratings=board.ratings,
        notes=board.notes,
        set_aside=board.set_aside,
        matchmaking=Matchmaking(
            last_closure=last_closure,
            policies=state.policies,
            meetings=state.meetings.tolist(),
            outcome_variance=state.outcome_variance.tolist(),
            ability=state.ability.tolist(),
            covariance=state.covariance.tolist(),
        ),
    )
