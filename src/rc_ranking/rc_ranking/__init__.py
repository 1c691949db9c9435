"""Rank robot policies from blinded pairs. Importing this loads NumPy and nothing heavier."""

from rc_ranking.boards import Board, Rating, rank
from rc_ranking.errors import ResultsError
from rc_ranking.estimate import Convergence, Estimate
from rc_ranking.files.export import write_csv
from rc_ranking.files.read import read_results, read_scores, read_trials
from rc_ranking.matchmaking import DEFAULT_RULE, RULES, MatchState, draw_pair
from rc_ranking.methods import DEFAULT_METHOD, METHODS, fit
from rc_ranking.results import KINDS, Kind, Pair, Preference, Results, Rollouts

__all__ = [
    'DEFAULT_METHOD',
    'DEFAULT_RULE',
    'KINDS',
    'METHODS',
    'RULES',
    'Board',
    'Convergence',
    'Estimate',
    'Kind',
    'MatchState',
    'Pair',
    'Preference',
    'Rating',
    'Results',
    'ResultsError',
    'Rollouts',
    'draw_pair',
    'fit',
    'rank',
    'read_results',
    'read_scores',
    'read_trials',
    'write_csv',
]
