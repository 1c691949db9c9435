"""Ranks robot policies from blinded trials. Importing this loads NumPy and nothing heavier."""

from rc_ranking.analysis.combined import Analysis, analyze
from rc_ranking.analysis.concordance import Agreement, agreement
from rc_ranking.analysis.planning import Field, Plan, plan
from rc_ranking.analysis.task_difficulty import TaskDifficulty, task_difficulties
from rc_ranking.boards import Board, rank
from rc_ranking.comparison.answer import Answer
from rc_ranking.comparison.question import Question
from rc_ranking.comparison.study import Outlook, Study
from rc_ranking.comparison.verdict import Comparison, ask, compare
from rc_ranking.errors import ResultsError
from rc_ranking.files.export import write_csv
from rc_ranking.files.fine_tune import Rollout, rollouts_of, write_rollouts
from rc_ranking.files.read import read_reference, read_results, read_rollouts, read_trials
from rc_ranking.fine_tune.suites import FineTuneScores, score_fine_tune
from rc_ranking.fine_tune.task_scores import EmbodimentScore, TaskScore
from rc_ranking.integrity.flags import Flag, audit_scores
from rc_ranking.integrity.outliers import Outlier
from rc_ranking.integrity.reliance import Reliance
from rc_ranking.match_state import DEFAULT_RULE, RULES, MatchState
from rc_ranking.matchmaking import draw_pair
from rc_ranking.models.estimate import Convergence, Estimate
from rc_ranking.models.methods import DEFAULT_METHOD, METHODS, fit
from rc_ranking.rating import Rating
from rc_ranking.results import CardRollouts, Results, Rollouts
from rc_ranking.scene_draws import Costs, draw_scene, scene_size
from rc_ranking.trials import KINDS, MOST_SIDES, Kind, Pair, Preference, Scene, Side

__all__ = [
    'DEFAULT_METHOD',
    'DEFAULT_RULE',
    'KINDS',
    'METHODS',
    'MOST_SIDES',
    'RULES',
    'Agreement',
    'Analysis',
    'Answer',
    'Board',
    'CardRollouts',
    'Comparison',
    'Convergence',
    'Costs',
    'EmbodimentScore',
    'Estimate',
    'Field',
    'FineTuneScores',
    'Flag',
    'Kind',
    'MatchState',
    'Outlier',
    'Outlook',
    'Pair',
    'Plan',
    'Preference',
    'Question',
    'Rating',
    'Reliance',
    'Results',
    'ResultsError',
    'Rollout',
    'Rollouts',
    'Scene',
    'Side',
    'Study',
    'TaskDifficulty',
    'TaskScore',
    'agreement',
    'analyze',
    'ask',
    'audit_scores',
    'compare',
    'draw_pair',
    'draw_scene',
    'fit',
    'plan',
    'rank',
    'read_reference',
    'read_results',
    'read_rollouts',
    'read_trials',
    'rollouts_of',
    'scene_size',
    'score_fine_tune',
    'task_difficulties',
    'write_csv',
    'write_rollouts',
]
