"""Runs every analysis of each board."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from rc_ranking.analysis import breakdowns, stability
from rc_ranking.analysis.concordance import Agreement, agreement, scores_of
from rc_ranking.analysis.planning import CurvePoint
from rc_ranking.boards import Board, rank
from rc_ranking.errors import ResultsError
from rc_ranking.labels import name_key
from rc_ranking.models.methods import DEFAULT_METHOD, METHODS, fit, usable_method
from rc_ranking.results import Results


@dataclass(frozen=True)
class Analysis:
    """Holds every analysis of one board. A part is empty where the results lack its column."""

    board: Board
    by_difficulty: list[breakdowns.DifficultyRow]
    by_category: list[breakdowns.CategoryRow]
    agents: list[breakdowns.AgentRow]
    site_split: stability.SiteSplit | None
    by_trials: dict[str, tuple[CurvePoint, ...]]
    rankings: dict[str, Agreement]
    """Each method's ranking against the reference, or else against the board's."""

    def as_dict(self) -> dict[str, Any]:
        return self.board.as_dict() | {
            'by_difficulty': list(map(asdict, self.by_difficulty)),
            'by_category': list(map(asdict, self.by_category)),
            'agents': list(map(asdict, self.agents)),
            'site_split': self.site_split and asdict(self.site_split),
            'by_trials': {rule: list(map(asdict, line)) for rule, line in self.by_trials.items()},
            'rankings': {method: asdict(found) for method, found in self.rankings.items()},
        }


def analyze(
    results: Results,
    method: str = DEFAULT_METHOD,
    *,
    reference: Mapping[str, float] | Results | None = None,
    repeats: int = 10,
) -> list[Analysis]:
    """Analyse each board. `reference` is another ranking: scores by policy, or results to rank."""
    if repeats < 1:
        raise ResultsError(f'repeats must be at least 1, not {repeats}')
    boards = rank(results, method)
    parts = [board.counted for board in boards]
    references = [_reference_for(board, reference, method) for board in boards]
    if reference is not None and not any(references):
        raise ResultsError('the reference shares no two policies with any board')
    return [
        Analysis(
            board=board,
            by_difficulty=breakdowns.by_difficulty(part),
            by_category=breakdowns.by_category(part),
            agents=breakdowns.agents_against_vlas(part),
            site_split=stability.site_split(part, method, repeats),
            by_trials=stability.agreement_by_trials(part, method, repeats),
            rankings=_rankings(part, scores, skip=board.method if reference is None else None),
        )
        for part, board, scores in zip(parts, boards, references, strict=True)
    ]


def _rankings(
    results: Results, reference: Mapping[str, float], skip: str | None
) -> dict[str, Agreement]:
    if not reference:
        return {}
    methods = [name for name in METHODS if name != skip and usable_method(results, name) == name]
    return {method: agreement(scores_of(fit(results, method)), reference) for method in methods}


def _reference_for(
    board: Board, reference: Mapping[str, float] | Results | None, method: str
) -> Mapping[str, float]:
    if reference is None:
        return _scores(board)
    if isinstance(reference, Results):
        part = _matching_board(board, reference)
        reference = {} if part is None else _scores(rank(part, method)[0])
    shared = set(map(name_key, reference)) & set(map(name_key, board.estimate.policies))
    return reference if len(shared) > 1 else {}


def _matching_board(board: Board, reference: Results) -> Results | None:
    """Find the same embodiment, or else one that either file leaves unnamed. Real comes first."""
    parts: dict[str, Results] = {}
    for embodiment, _, part in reference.by_board():
        parts.setdefault(name_key(embodiment or ''), part)
    ours = name_key(board.embodiment or '')
    if ours or ours in parts:
        return parts.get(ours, parts.get(''))
    if len(parts) > 1:
        raise ResultsError(
            f'the reference has several embodiments ({", ".join(parts)}), and these results name '
            'none: give them the column embodiment'
        )
    return next(iter(parts.values()), None)


def _scores(board: Board) -> dict[str, float]:
    return {rating.policy: rating.rating for rating in board.ratings}
