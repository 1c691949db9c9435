"""Reads the evaluations that may be published. What this leaves out, no page can show."""

import json
from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from rc_arena.ledger.ended import EndedSide, EndedTrial
from rc_arena.ledger.labels import UNLABELLED, read_labels
from rc_arena.ledger.policies import read_policies
from rc_arena.ledger.recordings import read_files
from rc_arena.ledger.rollouts import Rollouts
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.trials import read_set_ups
from rc_arena.published.names import board_slug
from rc_arena.records import Document, Video
from rc_arena.results.tracks import as_card_rollouts, as_pairs
from rc_core.records import OPEN_TRACK, Verdict
from rc_ranking import Board, Pair, Rollout

WITHDRAWN_TEXTS = ('instruction', 'feedback')

_VIDEO = 'rollout.mp4'
_RERUNS = Verdict.RERUN.endings


@dataclass
class Published:
    """Holds everything of a ledger that may be shown."""

    evaluations: list[Document] = field(default_factory=list)  # complete ones, excluded or not
    pairs: dict[str, Pair] = field(default_factory=dict)  # those that count, by id
    rollouts: list[Rollout] = field(default_factory=list)  # those on cards that count
    videos: list[Video] = field(default_factory=list)
    open_source: set[tuple[str | None, str | None]] = field(default_factory=set)  # robot, label
    agents: set[tuple[str | None, str | None]] = field(default_factory=set)

    def counted(self, board: Board) -> list[Document]:
        """Return the evaluations behind a board, and mark those that its fit set aside."""
        slug, found = board_slug(board.embodiment, OPEN_TRACK, board.kind), []
        outliers = {(outlier.source, outlier.policy) for outlier in board.set_aside}
        for each in self.evaluations:
            if each['board'] == slug and (pair := self.pairs.get(each['id'])):
                cells = [(pair.organisation, side['policy']) for side in each['sides']]
                each['set_aside'] = not outliers.isdisjoint(cells)
                if not each['set_aside']:
                    found.append(each)
        return found


def read_published(
    ledger: Ledger,
    ended: Iterable[EndedTrial],
    rollouts: Rollouts,
    taken_down: Container[str] = (),
) -> Published:
    """Keep the complete trials whose policies may be named, but no practice or supervised one.

    `taken_down` has those that were excluded after this moment of the ledger.
    """
    shown = [t for t in ended if t.complete and t.named and t.kind != 'practice']
    on_cards, policies = as_card_rollouts(ledger, shown), read_policies(ledger)
    counted = [trial for trial in shown if trial.counts]
    describer = _Describer(ledger, rollouts, taken_down)
    return Published(
        evaluations=[describer.evaluation(trial, on_cards.get(trial.id)) for trial in shown],
        pairs=as_pairs(ledger, counted),
        rollouts=[on_cards[trial.id] for trial in counted if trial.id in on_cards],
        videos=describer.videos,
        open_source={key for key, entry in policies.items() if entry.open_source},
        agents={key for key, entry in policies.items() if entry.agent},
    )


def withdrawn(evaluation: Document) -> Document:
    """Return an evaluation without its words and videos, as an exclusion leaves it."""
    sides = [side | {'video': None} for side in evaluation['sides']]
    return evaluation | dict.fromkeys(WITHDRAWN_TEXTS) | {'sides': sides}


class _Describer:
    """Turns trials into published evaluations.

    It takes no operator, no site's account of a fault, and no word of a policy's own.
    """

    def __init__(self, ledger: Ledger, rollouts: Rollouts, taken_down: Container[str]) -> None:
        self.videos: list[Video] = []
        self._rollouts = rollouts
        self._taken_down = taken_down
        self._labels = read_labels(ledger)
        self._set_ups = read_set_ups(ledger)
        self._files = read_files(ledger, _VIDEO)

    def evaluation(self, trial: EndedTrial, on_card: Rollout | None) -> Document:
        # An exclusion also withdraws the words and the videos: it is how they are taken down.
        excluded = trial.exclusion is not None
        taken_down = excluded or trial.id in self._taken_down
        sides = [self._side(trial.id, side, taken_down) for side in trial.sides]
        timeout, home = self._set_ups.get(trial.id, (None, '{}'))
        conditions = None
        if on_card:
            sides[0]['policy'] = on_card.policy  # the campaign's name, and not the checkpoint's
            conditions = [{'condition': text, 'met': met} for text, met in on_card.conditions]
        evaluation = {
            'id': trial.id,
            'board': board_slug(trial.embodiment, trial.track, trial.kind),
            'embodiment': trial.embodiment,
            'track': trial.track,
            'kind': trial.kind,
            'date': trial.drawn_at.isoformat(timespec='seconds'),
            'site': trial.site,
            'instruction': trial.instruction,
            'feedback': trial.feedback,
            'card': on_card.task if on_card else None,
            'conditions': conditions,
            'difficulty': trial.difficulty or None,
            'timeout': timeout,
            'home': json.loads(home) or None,
            'preference': trial.preference,
            **(UNLABELLED if excluded else self._labels.get(trial.id, UNLABELLED)),
            'set_aside': False,
            'exclusion': trial.exclusion,
            'corrections': trial.corrections,
            'sides': sides,
        }
        return withdrawn(evaluation) if taken_down else evaluation

    def _side(self, trial: str, side: EndedSide, taken_down: bool) -> Document:
        reported = self._rollouts.reported[trial, side.side]
        finished = [rollout for rollout in reported if rollout.ending not in _RERUNS]
        # A rollout that was marked unsafe stands in place of the rerun that followed it.
        standing = finished[0]
        relayed = [r for r in self._rollouts.relayed[trial, side.side] if r.id == standing.id]
        file, video = self._files.get(standing.id), None
        if file and not taken_down:
            name = f'{trial}-{side.side.lower()}.mp4'
            self.videos.append(Video(name, f'{standing.id}/{_VIDEO}', file.bytes, file.sha256))
            video = f'videos/{name}'
        return {
            'side': side.side,
            'policy': side.policy,
            'progress': side.progress,
            'success': side.success,
            'ending': standing.ending,
            'steps': standing.steps,
            'reruns': len(reported) - len(finished),
            'median_latency': relayed[0].median_latency if relayed else None,
            'max_latency': relayed[0].max_latency if relayed else None,
            'video': video,
        }
