"""Reads the evaluations that may be published. What this leaves out, no page can show."""

import json
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field

from rc_arena.ledger.ended import EndedSide, EndedTrial
from rc_arena.ledger.labels import UNLABELLED, read_labels
from rc_arena.ledger.policies import read_policies
from rc_arena.ledger.recordings import read_files
from rc_arena.ledger.rollouts import Rollouts, SideKey
from rc_arena.ledger.slips import read_first_scores, read_slips_by_trial
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.trials import read_set_ups
from rc_arena.published.names import board_slug
from rc_arena.records import Document, Video
from rc_arena.results.tracks import as_scenes, card_sides, scored
from rc_core.records import OPEN_TRACK, Verdict
from rc_ranking import Board, Rollout, Scene
from rc_ranking.trials import places_of

WITHDRAWN_TEXTS = ('instruction', 'feedback')

_VIDEO = 'rollout.mp4'
_RERUNS = Verdict.RERUN.endings


@dataclass
class Published:
    """Holds everything of a ledger that may be shown."""

    evaluations: list[Document] = field(default_factory=list)  # complete ones, excluded or not
    scenes: dict[str, Scene] = field(default_factory=dict)  # the open track's that count, by id
    rollouts: list[Rollout] = field(default_factory=list)  # those on cards that count
    videos: list[Video] = field(default_factory=list)
    open_source: set[tuple[str | None, str | None]] = field(default_factory=set)  # robot, label
    agents: set[tuple[str | None, str | None]] = field(default_factory=set)

    def counted(self, board: Board) -> list[Document]:
        """Return the evaluations behind a board, and mark those that its fit set aside."""
        slug, found = board_slug(board.embodiment, OPEN_TRACK, board.kind), []
        outliers = {(outlier.source, outlier.policy) for outlier in board.set_aside}
        for each in self.evaluations:
            if each['board'] == slug and (scene := self.scenes.get(each['id'])):
                cells = [(scene.organisation, side['policy']) for side in each['sides']]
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
    on_cards, policies = card_sides(ledger, shown), read_policies(ledger)
    card_rows: dict[SideKey, Rollout] = {
        (trial.id, trial.sides[0].side): row for trial, row in on_cards
    }
    counted = [trial for trial in shown if trial.counts]
    describer = _Describer(ledger, rollouts, taken_down)
    scenes = {trial: scored(scene) for trial, scene in as_scenes(ledger, shown).items()}
    return Published(
        evaluations=[describer.evaluation(t, scenes.get(t.id), card_rows) for t in shown],
        scenes={trial.id: scenes[trial.id] for trial in counted if trial.id in scenes},
        rollouts=[row for trial, row in on_cards if trial.counts],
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
        self._slips, self._first_scores = read_slips_by_trial(ledger), read_first_scores(ledger)
        self._files = read_files(ledger, _VIDEO)

    def evaluation(
        self, trial: EndedTrial, scene: Scene | None, card_rows: Mapping[SideKey, Rollout]
    ) -> Document:
        # An exclusion also withdraws the words and the videos: it is how they are taken down.
        excluded = trial.exclusion is not None
        taken_down = excluded or trial.id in self._taken_down
        sides = [self._side(trial.id, s, taken_down) for s in trial.sides if s.progress is not None]
        if scene and len(sides) > 1:
            for side, place in zip(sides, places_of(scene.sides), strict=True):
                side['place'] = place
        timeout, home = self._set_ups.get(trial.id, (None, '{}'))
        unfinished: list[Document] = [
            {'side': side.side, 'policy': side.policy}
            for side in trial.sides
            if side.progress is None
        ]
        card = None
        for side in (*sides, *unfinished):
            if row := card_rows.get((trial.id, side['side'])):
                card, side['policy'] = row.task, row.policy  # the campaign's name for it
                side['conditions'] = [{'condition': c, 'met': met} for c, met in row.conditions]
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
            'card': card,
            'conditions': sides[0]['conditions'] if len(sides) == 1 else None,
            'difficulty': trial.difficulty or None,
            'timeout': timeout,
            'home': json.loads(home) or None,
            'preference': trial.preference,
            **(UNLABELLED if excluded else self._labels.get(trial.id, UNLABELLED)),
            'set_aside': False,
            'exclusion': trial.exclusion,
            'corrections': trial.corrections,
            'slips': [
                {'kind': s.kind, 'side': s.side, 'first': s.first}
                for s in self._slips.get(trial.id, ())
            ],
            'sides': sides,
            'unfinished': unfinished,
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
            'place': None,
            'conditions': None,
            'first_score': self._first_scores.get((trial, side.side)),
            'ending': standing.ending,
            'steps': standing.steps,
            'reruns': len(reported) - len(finished),
            'median_latency': relayed[0].median_latency if relayed else None,
            'max_latency': relayed[0].max_latency if relayed else None,
            'video': video,
        }
