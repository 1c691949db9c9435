"""Works out what a policy's page says about it, on one board of the open track."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from datetime import datetime, timezone

import numpy as np

from rc_arena.records import Document
from rc_core.records import Verdict
from rc_ranking import Board, Results, rank
from rc_ranking.analysis.breakdowns import by_category
from rc_ranking.labels import Labels
from rc_ranking.meetings import Meetings

# Each point of a history takes a fit.
_MOST_POINTS, _LEAST_PAIRS_BETWEEN = 6, 20

ByPolicy = dict[str, list[Document]]


def describe_policies(board: Board, evaluations: Iterable[Document]) -> Iterator[Document]:
    """In the board's order. `evaluations` are those that count."""
    results = board.counted
    sides: ByPolicy = defaultdict(list)
    for evaluation in evaluations:
        for side in evaluation['sides']:
            sides[side['policy']].append(side)
    meetings, history = _head_to_head_counts(results), _history(results, board)
    categories = _breakdown(results, results.category, 'category')
    levels = Labels.of(f'{level:02.0f}' for level in results.difficulty.tolist())
    difficulties = _breakdown(results, levels, 'difficulty')
    for place, rating in enumerate(board.ratings, 1):
        policy = rating.policy
        opponents = [other.policy for other in board.ratings if other is not rating]
        yield asdict(rating) | {
            'place': place,
            'head_to_head': [
                {
                    'opponent': opponent,
                    'chance_better': rating.beats.get(opponent),
                    'won': meetings[policy, opponent, 'won'],
                    'tied': meetings[policy, opponent, 'tied'],
                    'lost': meetings[policy, opponent, 'lost'],
                }
                for opponent in opponents
            ],
            'categories': categories[policy],
            'difficulties': [
                row | {'difficulty': int(row['difficulty'])} for row in difficulties[policy]
            ],
            'history': history[policy],
            **_rollout_figures(sides[policy]),
        }


def _head_to_head_counts(results: Results) -> Counter[tuple[str, str, str]]:
    words = {1.0: 'won', 0.5: 'tied', 0.0: 'lost'}
    counts: Counter[tuple[str, str, str]] = Counter()
    met = Meetings.of(results)
    for codes, outcome in zip(met.policy.tolist(), met.outcome.tolist(), strict=True):
        a, b = (results.policies[code] for code in codes)
        counts[a, b, words[outcome]] += 1
        counts[b, a, words[1 - outcome]] += 1
    return counts


def _breakdown(results: Results, groups: Labels, name: str) -> ByPolicy:
    found: ByPolicy = defaultdict(list)
    for row in map(asdict, by_category(replace(results, category=groups))):
        found[row.pop('policy')].append({name: row.pop('category')} | row)
    return found


def _history(results: Results, board: Board) -> ByPolicy:
    """The rating that the first so many trials give."""
    points = max(1, min(_MOST_POINTS, len(results) // _LEAST_PAIRS_BETWEEN))
    # These pairs are screened already.
    results = replace(results, organisation=Labels.blank(len(results)))
    found: ByPolicy = defaultdict(list)
    for point in range(1, points + 1):
        pairs = len(results) * point // points
        then = board if point == points else rank(results.take(np.arange(pairs)), board.method)[0]
        date = datetime.fromtimestamp(results.time[pairs - 1], timezone.utc)
        for rating in then.ratings:
            found[rating.policy].append(
                {'date': date.isoformat(timespec='seconds'), 'pairs': pairs}
                | {key: getattr(rating, key) for key in ('rating', 'low', 'high', 'trials')}
            )
    return found


def _rollout_figures(sides: Sequence[Document]) -> Document:
    endings = Counter(side['ending'] for side in sides)
    timed = [side for side in sides if side['median_latency'] is not None]
    latency = None
    if timed:
        median, slow = np.percentile([side['median_latency'] for side in timed], [50, 95]).tolist()
        longest = max(side['max_latency'] for side in timed)
        latency = {'trials': len(timed), 'median': median, 'p95': slow, 'max': longest}
    return {
        'progress': float(np.mean([side['progress'] for side in sides])),
        'success': float(np.mean([side['success'] for side in sides])),
        'latency': latency,
        'endings': dict(endings.most_common()),
        'safety_stops': sum(endings[ending] for ending in Verdict.ZERO.endings),
        'reruns': sum(side['reruns'] for side in sides),
    }
