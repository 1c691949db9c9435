"""Ranks results into leaderboards, one for each embodiment and kind of trial."""

from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from rc_ranking import notes
from rc_ranking.arrays import Floats
from rc_ranking.errors import ResultsError
from rc_ranking.integrity.outliers import Outlier, screen
from rc_ranking.integrity.reliance import reliances
from rc_ranking.models.estimate import CENTRE, POINTS_PER_LOGIT, Convergence, Estimate
from rc_ranking.models.methods import DEFAULT_METHOD, check_size, fit, usable_method
from rc_ranking.models.two_models import find_anchor
from rc_ranking.rating import Rating
from rc_ranking.results import Results
from rc_ranking.trials import Kind


@dataclass(frozen=True)
class Board:
    """Holds one leaderboard: its ratings, its notes and the fit behind them."""

    embodiment: str | None
    kind: Kind
    method: str
    """The method that was used, which differs from the one asked for if scores were lacking."""
    pairs: int
    """The trials of any size, without those that are set aside."""
    ratings: tuple[Rating, ...]
    """Best first."""
    notes: tuple[str, ...]
    estimate: Estimate = field(compare=False, repr=False)
    """The fit behind the ratings, without its draws."""
    counted: Results = field(compare=False, repr=False)
    """The trials behind that fit."""
    dcr: 'Board | None' = None
    """The paper's success-only ranking, beside `dcr-graded`."""
    models_disagree: bool = False
    set_aside: tuple[Outlier, ...] = ()
    """Each is an organisation's trials of one policy, which are far out of line with others'."""

    @property
    def convergence(self) -> Convergence | None:
        return self.estimate.convergence

    @property
    def thin_evidence(self) -> str | None:
        """The one of its notes that says that some policies have too few trials, if they do."""
        return notes.thin_evidence(self.counted, self.ratings)

    def as_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = {
            'embodiment': self.embodiment,
            'kind': self.kind,
            'method': self.method,
            'pairs': self.pairs,
            'ratings': [
                {key: value for key, value in asdict(rating).items() if value is not None}
                for rating in self.ratings
            ],
            'notes': list(self.notes),
        }
        if not self.counted.only_pairs:
            document['rollouts'] = int(self.counted.sizes.sum())
        if self.counted.organisation.names:
            document['set_aside'] = list(map(asdict, self.set_aside))
        if self.convergence:
            converged = self.convergence.converged
            document['convergence'] = asdict(self.convergence) | {'converged': converged}
        if self.dcr:
            document |= {'dcr': self.dcr.as_dict(), 'models_disagree': self.models_disagree}
        return document


def rank(
    results: Results,
    method: str = DEFAULT_METHOD,
    *,
    exact: bool = False,
    progress_term: bool = False,
) -> list[Board]:
    """One board for each embodiment and kind of trial; practice is not ranked.

    `exact` samples a DCR model with PyMC. `progress_term` adds progress to `task-bt`.
    """
    return [
        _screened_board(embodiment, kind, part, method, exact, progress_term)
        for embodiment, kind, part in results.by_board()
    ]


def without_oversized_boards(results: Results) -> tuple[Results, list[str]]:
    """Leave out each board that is too large to rank, with a sentence on why.

    Raises a ResultsError if that leaves no board.
    """
    kept, reasons = [], []
    for rows, (embodiment, kind, part) in zip(
        results.board_rows(), results.by_board(), strict=True
    ):
        if reason := why_oversized(embodiment, kind, part):
            reasons.append(reason)
        else:
            kept.append(rows)
    if not reasons:
        return results, []
    if not kept:
        raise ResultsError(' '.join(reasons))
    return results.take(np.sort(np.concatenate(kept))), reasons


def why_oversized(embodiment: str | None, kind: Kind, board: Results) -> str | None:
    """Return a sentence on why one board is too large to rank, if it is."""
    try:
        check_size(board)
    except ResultsError as error:
        robot = f' of {embodiment}' if embodiment else ''
        return f'The {kind} board{robot} has no ranking: {error}.'
    return None


def _screened_board(
    embodiment: str | None,
    kind: Kind,
    results: Results,
    method: str,
    exact: bool,
    progress_term: bool,
) -> Board:
    if not results.organisation.names:
        return _board(embodiment, kind, results, method, exact, progress_term)[0]
    counted, set_aside = screen(results)
    board, unanchored = _board(embodiment, kind, counted, method, exact, progress_term)
    refit = partial(fit, progress_term=progress_term and board.method == 'task-bt')
    found = reliances(counted, board.method, unanchored, refit)
    ratings = tuple(replace(rating, reliance=found.get(rating.policy)) for rating in board.ratings)
    remarks = *board.notes, *notes.organisations(set_aside, ratings, results.unit)
    return replace(board, ratings=ratings, notes=remarks, set_aside=set_aside)


def _board(
    embodiment: str | None,
    kind: Kind,
    results: Results,
    method: str,
    exact: bool,
    progress_term: bool,
) -> tuple[Board, Estimate]:
    """Return the board, and its fit as it was before its scale was anchored."""
    used = usable_method(results, method)
    estimate = unanchored = fit(results, method, exact=exact, progress_term=progress_term)
    companion, disagree, statement = None, False, list[str]()
    if used == 'dcr-graded':
        companion, _ = _board(embodiment, kind, results, 'dcr', exact, False)
        # The anchor magnifies sampling noise, so it always comes from the fast fits.
        plain = fit(results, 'dcr') if exact else companion.estimate
        # A trial without scores cannot show how progress relates to success.
        unscored = np.isnan(results.successes()[:, 0])
        scored = replace(
            results, preference=np.where(unscored[:, None], np.nan, results.preference)
        )
        graded = fit(scored, used) if exact or unscored.any() else estimate
        anchor = find_anchor(graded, plain)
        estimate = anchor.applied(estimate)
        disagree, statement = notes.disagreement(
            results, estimate, companion.estimate, anchor.p_value
        )
    ratings = _ratings(results, estimate, in_logits=used != 'progress')
    remarks = [
        *notes.how_ranked(results, kind, method, used, progress_term),
        *results.notes,
        *notes.contrary_preferences(results),
        *estimate.notes,
        *notes.how_sure(results, estimate, ratings),
        *statement,
    ]
    board = Board(
        embodiment=embodiment,
        kind=kind,
        method=used,
        pairs=len(results),
        ratings=ratings,
        notes=tuple(remarks),
        estimate=replace(estimate, draws=None),
        counted=results,
        dcr=companion,
        models_disagree=disagree,
    )
    return board, unanchored


def _ratings(results: Results, estimate: Estimate, in_logits: bool) -> tuple[Rating, ...]:
    def shown(score: Floats) -> list[float]:
        scaled = (CENTRE + POINTS_PER_LOGIT * score).round(2) if in_logits else score.clip(0, 1)
        return [round(float(value), 6) for value in scaled]

    samples = np.ascontiguousarray(estimate.samples().T)
    low, high = map(shown, np.quantile(samples, [0.025, 0.975], axis=1))
    rating, trials, group = shown(estimate.mean), results.trials(), estimate.group
    order = sorted(range(len(rating)), key=lambda index: -rating[index])
    groups = list(dict.fromkeys(group[order]))
    ratings = []
    for place, index in enumerate(order, 1):
        rivals = [other for other in order if other != index and group[other] == group[index]]
        behind = samples[rivals] > samples[index]
        best, worst = np.quantile(1 + behind.sum(axis=0), [0.025, 0.975], method='nearest')
        unconnected = len(order) - 1 - len(rivals)
        chances = zip(rivals, 1 - behind.mean(axis=1), strict=True)
        ratings.append(
            Rating(
                policy=estimate.policies[index],
                rating=rating[index],
                low=low[index],
                high=high[index],
                trials=int(trials[index]),
                best_rank=min(place, int(best)),
                worst_rank=max(place, int(worst) + unconnected),
                group=groups.index(group[index]) + 1,
                beats={estimate.policies[other]: round(float(p), 4) for other, p in chances},
            )
        )
    return tuple(ratings)
