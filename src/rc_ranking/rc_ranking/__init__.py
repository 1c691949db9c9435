"""Rank robot policies from blinded pairs. Importing this loads NumPy and nothing heavier."""

from rc_ranking.analysis import Analysis, analyze
from rc_ranking.boards import Board, Rating, rank
from rc_ranking.comparison import Comparison, compare
from rc_ranking.concordance import Agreement, agreement
from rc_ranking.errors import ResultsError
from rc_ranking.estimate import Convergence, Estimate
from rc_ranking.files.export import write_csv
from rc_ranking.files.read import read_reference, read_results, read_trials
from rc_ranking.matchmaking import DEFAULT_RULE, RULES, MatchState, draw_pair
from rc_ranking.methods import DEFAULT_METHOD, METHODS, fit
from rc_ranking.planning import Field, Plan, plan
from rc_ranking.results import KINDS, Kind, Pair, Preference, Results, Rollouts
from rc_ranking.task_difficulty import TaskDifficulty, task_difficulties

__all__ = [
    'DEFAULT_METHOD',
    'DEFAULT_RULE',
    'KINDS',
    'METHODS',
    'RULES',
    'Agreement',
    'Analysis',
    'Board',
    'Comparison',
    'Convergence',
    'Estimate',
    'Field',
    'Kind',
    'MatchState',
    'Pair',
    'Plan',
    'Preference',
    'Rating',
    'Results',
    'ResultsError',
    'Rollouts',
    'TaskDifficulty',
    'agreement',
    'analyze',
    'compare',
    'draw_pair',
    'fit',
    'plan',
    'rank',
    'read_reference',
    'read_results',
    'read_trials',
    'task_difficulties',
    'write_csv',
]
