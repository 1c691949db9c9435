"""Reads the evaluations that may be published. What this leaves out, no page can show."""

from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from sqlite_utils import Database

from rc_arena.card_results import ClosedTrial, closed_trials
from rc_arena.ledger.labels import UNLABELLED, read_labels
from rc_arena.published.documents import Document, Video
from rc_arena.published.names import board_slug
from rc_arena.results.pairs import ClosedPair, closed_pairs
from rc_core.records import FINE_TUNE_TRACK, OPEN_TRACK, Outcome, Verdict
from rc_core.wire import policy_label
from rc_ranking import Board, Pair, Rollout

_VIDEO = 'rollout.mp4'
_RERUNS = Verdict.RERUN.endings


@dataclass
class Published:
    """Holds everything of a ledger that may be shown."""

    evaluations: list[Document] = field(default_factory=list)  # complete ones, excluded or not
    pairs: dict[str, Pair] = field(default_factory=dict)  # those that count, by id
    rollouts: list[Rollout] = field(default_factory=list)  # those that count
    videos: list[Video] = field(default_factory=list)
    open_source: set[tuple[str | None, str | None]] = field(default_factory=set)  # robot, label
    agents: set[tuple[str | None, str | None]] = field(default_factory=set)

    def counted(self, board: Board) -> list[Document]:
        """The evaluations behind a board. Those that its fit set aside are marked as such."""
        slug, found = board_slug(board.embodiment, OPEN_TRACK, board.kind), []
        outliers = {(outlier.source, outlier.policy) for outlier in board.set_aside}
        for each in self.evaluations:
            if each['board'] == slug and (pair := self.pairs.get(each['id'])):
                cells = (pair.organisation, pair.policy_a), (pair.organisation, pair.policy_b)
                each['set_aside'] = not outliers.isdisjoint(cells)
                found += [] if each['set_aside'] else [each]
        return found


def read_published(db: Database, taken_down: Container[str] = ()) -> Published:
    """Not practice, supervised pairs or veiled blocks; nor what is open, void or abandoned.

    `taken_down` has those that were excluded after this moment of the ledger.
    """
    reader = _Reader(db, taken_down)
    for closed in closed_pairs(db):
        if closed.outcome == Outcome.COMPLETE and closed.pair.kind != 'practice':
            reader.add_pair(closed)
    for trial in closed_trials(db):
        hidden = trial.veiled or trial.rollout.kind == 'practice'
        if trial.outcome == Outcome.COMPLETE and not hidden:
            reader.add_trial(trial)
    published = reader.published
    for name, revision, embodiment, open_source, agent in db.execute(
        'select name, revision, embodiment, open_source, agent from policies'
    ):
        key = embodiment, policy_label(name, revision)
        published.open_source |= {key} if open_source else set()
        published.agents |= {key} if agent else set()
    return published


class _Reader:
    """Turns closed trials into published evaluations.

    Takes no operator, no site's account of a fault, and no word of a policy's own.
    """

    def __init__(self, db: Database, taken_down: Container[str]) -> None:
        self._taken_down = taken_down
        self.published = Published()
        self._labels = read_labels(db)
        self._feedback = dict(db.execute('select assignment_id, feedback from closures').fetchall())
        self._instructions = dict(
            db.execute(
                'select id, instruction from assignments where card_version not null'
            ).fetchall()
        )
        self._reasons: dict[tuple[str, str], list[str]] = defaultdict(list)
        for pair_id, action, reason in db.execute(
            'select assignment_id, action, reason from amendments order by seq'
        ):
            self._reasons[pair_id, action].append(reason)
        self._reruns: Counter[tuple[str, str]] = Counter()
        self._standing: dict[tuple[str, str], tuple[Any, ...]] = {}
        for pair_id, side, ending, *rest in db.execute(
            """select a.assignment_id, a.side, ending, steps, median_latency, max_latency,
                a.id, bytes, sha256
            from counted_attempts a
            left join rollouts r on (r.assignment_id, r.side, r.rollout_id)
                = (a.assignment_id, a.side, a.id)
            left join recordings v on (v.rollout_id, name) = (a.id, ?)
            order by a.seq""",
            [_VIDEO],
        ):
            if ending in _RERUNS:
                self._reruns[pair_id, side] += 1
            else:
                # A rollout that was marked unsafe stands in place of the rerun that followed it.
                self._standing.setdefault((pair_id, side), (ending, *rest))

    def add_pair(self, closed: ClosedPair) -> None:
        pair, labels = closed.pair, UNLABELLED
        if not closed.excluded:
            labels = self._labels.get(closed.id, UNLABELLED)
            self.published.pairs[closed.id] = pair
        sides = [
            ('A', pair.policy_a, pair.progress_a, pair.success_a),
            ('B', pair.policy_b, pair.progress_b, pair.success_b),
        ]
        self._add(closed.id, OPEN_TRACK, pair, sides, closed.excluded, pair.instruction).update(
            labels, difficulty=pair.difficulty, preference=pair.preference
        )

    def add_trial(self, trial: ClosedTrial) -> None:
        rollout, trial_id = trial.rollout, trial.rollout.id or ''
        if trial.counts:
            self.published.rollouts.append(rollout)
        sides = [('A', rollout.policy, rollout.progress, rollout.success)]
        instruction = self._instructions[trial_id]
        self._add(trial_id, FINE_TUNE_TRACK, rollout, sides, trial.excluded, instruction).update(
            card=rollout.task,
            conditions=[{'condition': text, 'met': met} for text, met in rollout.conditions],
        )

    def _add(
        self,
        pair_id: str,
        track: str,
        result: Pair | Rollout,
        sides: list[tuple[str, str, float | None, bool | None]],
        excluded: bool,
        instruction: str | None,
    ) -> Document:
        """An exclusion also withdraws the words and the videos: it is how they are taken down."""
        withdrawn = excluded or pair_id in self._taken_down
        evaluation = {
            'id': pair_id,
            'board': board_slug(result.embodiment, track, result.kind),
            'embodiment': result.embodiment,
            'track': track,
            'kind': result.kind,
            'date': result.date and result.date.isoformat(timespec='seconds'),
            'site': result.site,
            'instruction': None if withdrawn else instruction,
            'feedback': None if withdrawn else self._feedback[pair_id],
            **dict.fromkeys(('card', 'conditions', 'difficulty', 'preference', *UNLABELLED)),
            'set_aside': False,
            'exclusion': self._reasons[pair_id, 'exclude'][-1] if excluded else None,
            'corrections': self._reasons.get((pair_id, 'correct'), ()),
            'sides': [self._side(pair_id, *side, withdrawn) for side in sides],
        }
        self.published.evaluations.append(evaluation)
        return evaluation

    def _side(
        self,
        pair_id: str,
        side: str,
        policy: str,
        progress: float | None,
        success: bool | None,
        withdrawn: bool,
    ) -> Document:
        ending, steps, median, longest, rollout_id, size, sha256 = self._standing.pop(
            (pair_id, side)
        )
        video = None
        if size and not withdrawn:
            name = f'{pair_id}-{side.lower()}.mp4'
            self.published.videos.append(Video(name, f'{rollout_id}/{_VIDEO}', size, sha256))
            video = f'videos/{name}'
        return {
            'side': side,
            'policy': policy,
            'progress': progress,
            'success': success,
            'ending': ending,
            'steps': steps,
            'reruns': self._reruns[pair_id, side],
            'median_latency': median,
            'max_latency': longest,
            'video': video,
        }
