"""Builds a snapshot: reads one moment of the ledger, fits it, and writes every page's numbers."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from rc_arena.ledger.amendments import read_exclusions
from rc_arena.ledger.ended import read_ended
from rc_arena.ledger.public_snapshot import is_corrected, write_snapshot
from rc_arena.ledger.rollouts import read_rollouts
from rc_arena.ledger.shifts import count_held
from rc_arena.ledger.store import snapshot
from rc_arena.ledger.tokens import is_shared
from rc_arena.published.evaluations import Published, read_published
from rc_arena.published.names import board_slug, policy_slug
from rc_arena.rating.boards import failure_reason, pairs_by_board, rankable_results
from rc_arena.records import Document
from rc_arena.reports.assembly import Writings, read_writings, reports_of
from rc_arena.results.audit import count_incidents
from rc_arena.results.incidents import Incidents, find_incidents
from rc_arena.settings import ArenaSettings
from rc_arena.web.downloads import write_downloads
from rc_arena.web.policies import describe_policies
from rc_core.errors import UserError
from rc_core.records import FINE_TUNE_TRACK, OPEN_TRACK
from rc_ranking import KINDS, FineTuneScores, Results, Scene, rank, rollouts_of, score_fine_tune
from rc_ranking.fine_tune.suites import Suite

_METHODS = ('dcr-graded', 'dcr', 'btd')
_ALL_CARDS = 'fine-tune track'  # in place of a slug
_THIN_CARD = 10  # trials of one policy
_MOST_REASONS = 100


def build_snapshot(
    settings: ArenaSettings,
    cutoff: datetime | None,
    folder: Path,
    left_out: Mapping[str, str] | None = None,
    on_fitting: Callable[[str], object] = lambda _: None,
) -> None:
    """Write a snapshot. A board that cannot be fitted gets no ranking, and says why.

    `left_out` has the slugs of boards that are not to be tried, with the reasons. `on_fitting` is
    told each slug before its fit, and '' after it.
    """
    published, writings, rates, held = _read(settings, cutoff)
    builder = _Builder(published, writings, rates)

    def failure_of(slug: str, fit: Callable[[], None]) -> str:
        if left_out and slug in left_out:
            return left_out[slug]
        on_fitting(slug)
        try:
            fit()
        except Exception as error:  # noqa: BLE001 - whatever failed, the other boards go on
            return failure_reason(error)
        finally:
            on_fitting('')
        return ''

    ranked: list[Scene] = []
    for key, scenes in pairs_by_board(published.scenes.values()).items():
        slug = board_slug(key.embodiment, OPEN_TRACK, key.kind)
        if failure := failure_of(slug, partial(builder.add_board, scenes, settings.method)):
            builder.mark_failed([slug], failure)
        else:
            ranked += scenes
    # The fine-tune track's boards are scored together, since they are compared with each other.
    on_cards = {board_slug(r.embodiment, FINE_TUNE_TRACK, r.kind) for r in published.rollouts}
    if on_cards and (failure := failure_of(_ALL_CARDS, partial(builder.add_fine_tune, ranked))):
        builder.mark_failed(on_cards, failure)
    folder.mkdir()
    now = datetime.now(timezone.utc)
    delay = {'hours': settings.pages_delay_hours, 'batch_hours': settings.pages_batch_hours}
    about = {
        'as_of': (cutoff or now).isoformat(timespec='seconds'),
        'method': settings.method,
        'fitted_at': now.isoformat(timespec='seconds'),
        'delay': delay if cutoff else None,
        'held': held,
        'downloads': write_downloads(published, folder),
    }
    write_snapshot(folder, builder.finish(about), published.evaluations, published.videos)


def _read(
    settings: ArenaSettings, cutoff: datetime | None
) -> tuple[Published, Writings, dict[str, Document], int]:
    with snapshot(settings.ledger) as ledger:
        taken_down = read_exclusions(ledger)
    with snapshot(settings.ledger, cutoff) as ledger:
        if cutoff is None and is_shared(ledger):
            raise UserError('the arena has just become a shared one, so its results must wait')
        ended, rollouts = read_ended(ledger), read_rollouts(ledger)
        published = read_published(ledger, ended, rollouts, taken_down)
        rates = _rates(find_incidents(ended, rollouts))
        return published, read_writings(ledger), rates, sum(count_held(ledger).values())


class _Builder:
    """Collects a snapshot's documents, each under the path of its page."""

    def __init__(
        self, published: Published, writings: Writings, rates: dict[str, Document]
    ) -> None:
        self._published, self._writings, self._rates = published, writings, rates
        self._evaluations: dict[str, list[Document]] = defaultdict(list)
        for evaluation in published.evaluations:
            self._evaluations[evaluation['board']].append(evaluation)
        self._boards = {slug: _outline(each) for slug, each in self._evaluations.items()}
        self._guards: dict[str, Document] = {}
        self._documents: dict[str, Document] = {
            'boards': {'boards': []},
            'fine-tune': FineTuneScores((), (), (), ()).as_dict(),
        }

    def add_board(self, scenes: Iterable[Scene], method: str) -> None:
        """Add all of a board's documents, or else raise an error and add none."""
        results = rankable_results(scenes)
        documents: dict[str, Document] = {}
        fits = {name: rank(results, name)[0] for name in {method, *_METHODS}}
        main = fits[method]
        slug = board_slug(main.embodiment, OPEN_TRACK, main.kind)
        views = list(dict.fromkeys([method, *_METHODS]))
        marks = {
            policy: {
                'open_source': (main.embodiment, policy) in self._published.open_source,
                'agent': (main.embodiment, policy) in self._published.agents,
            }
            for policy in results.policies
        }
        places: dict[str, Document] = defaultdict(dict)
        for view in views:
            for place, rating in enumerate(fits[view].ratings, 1):
                places[rating.policy][view] = {'place': place, 'rating': rating.rating}
        policies = {policy: marks[policy] | {'methods': places[policy]} for policy in marks}
        for view in views:
            documents[f'boards/{slug}/{view}'] = fits[view].as_dict() | {'policies': policies}
        counted = self._published.counted(main)
        reports = reports_of(main, counted, self._writings)
        guards = {
            'set_aside': [asdict(each) | {'evidence': each.evidence} for each in main.set_aside],
            'reliance': [
                {'policy': rating.policy, 'place': place} | asdict(rating.reliance)
                for place, rating in enumerate(main.ratings, 1)
                if rating.reliance
            ],
        }
        for policy, report in zip(describe_policies(main, counted), reports, strict=True):
            policy['report'] = report
            path = f'policies/{slug}/{policy_slug(policy["policy"])}'
            documents[path] = policy | policies[policy['policy']] | {'method': main.method}
        _check_numbers(documents, guards)
        self._documents |= documents
        self._documents['boards']['boards'].append(main.as_dict())
        self._guards[slug] = guards
        self._boards[slug] |= {
            'views': views,
            'ranked': [rating.policy for rating in main.ratings],
            'thin': main.thin_evidence,
            'leaders': [
                {key: getattr(rating, key) for key in ('policy', 'rating', 'low', 'high')}
                for rating in main.ratings[:5]
            ],
        }

    def mark_failed(self, slugs: Iterable[str], reason: str) -> None:
        for slug in slugs:
            self._boards[slug]['failure'] = reason

    def add_fine_tune(self, ranked: Iterable[Scene]) -> None:
        """Score the cards. `ranked` has the open track's trials, with which they are compared."""
        scores = score_fine_tune(rollouts_of(self._published.rollouts), Results.from_scenes(ranked))
        _check_numbers(scores.as_dict())
        self._documents['fine-tune'] = scores.as_dict()
        for suite in scores.suites:
            self._add_suite(suite, scores)

    def _add_suite(self, suite: Suite, scores: FineTuneScores) -> None:
        robot, kind = suite.embodiment, suite.kind
        slug = board_slug(robot, FINE_TUNE_TRACK, kind)
        not_open = {
            rollout.policy
            for rollout in self._published.rollouts
            if (rollout.embodiment, rollout.kind) == (robot, kind)
            and (robot, rollout.checkpoint) not in self._published.open_source
        }
        self._documents[f'boards/{slug}/scores'] = {
            'embodiments': list(map(asdict, suite.means)),
            'tasks': list(map(asdict, suite.tasks)),
            'concordance': [
                asdict(c) for c in scores.concordance if c.kind == kind and robot in c.embodiments
            ],
            'open_track': [
                asdict(a) for a in scores.open_track if (a.embodiment, a.kind) == (robot, kind)
            ],
            'notes': scores.notes,
            'policies': {m.policy: {'open_source': m.policy not in not_open} for m in suite.means},
        }
        thin = f'Thin evidence: some policies have fewer than {_THIN_CARD} trials on a card.'
        self._boards[slug] |= {
            'views': ['scores'],
            'thin': thin if any(task.trials < _THIN_CARD for task in suite.tasks) else None,
            'leaders': [
                {'policy': m.policy, 'rating': m.progress}
                | {'low': m.progress_low, 'high': m.progress_high}
                for m in suite.means[:5]
                if m.progress is not None
            ],
        }

    def finish(self, about: Document) -> dict[str, Document]:
        boards = sorted(self._boards.values(), key=lambda b: (KINDS.index(b['kind']), b['slug']))
        for board in boards:
            slug = board['slug']
            evaluations = self._evaluations[slug]
            self._documents[f'integrity/{slug}'] = {
                **self._guards.get(slug, {'set_aside': [], 'reliance': []}),
                **self._rates[slug],
                'exclusions': _by_reason([each['exclusion'] for each in evaluations]),
                'corrections': _by_reason([r for each in evaluations for r in each['corrections']]),
                'slips': Counter(slip['kind'] for each in evaluations for slip in each['slips']),
            }
        return self._documents | {'index': about | {'boards': boards}}


def _check_numbers(*documents: object) -> None:
    """Raise a ValueError for a NaN now, while it costs one board and not the whole snapshot."""
    json.dumps(documents, allow_nan=False)


def _rates(trials: Iterable[Incidents]) -> dict[str, Document]:
    """Drops and reruns on each board. The audit's flags are suspicions, and stay private."""
    by_board = defaultdict(list)
    for trial in trials:
        by_board[board_slug(trial.embodiment, trial.track, trial.kind)].append(trial)
    rates = {}
    for slug, own in by_board.items():
        sites, policies = count_incidents(own)
        rates[slug] = {'sites': list(map(asdict, sites)), 'policies': list(map(asdict, policies))}
    return rates


def _outline(evaluations: Sequence[Document]) -> Document:
    """What is known of a board before its fit. One whose results are all excluded gets no fit."""
    first = evaluations[0]
    excluded = sum(each['exclusion'] is not None for each in evaluations)
    return {
        'slug': first['board'],
        **{key: first[key] for key in ('embodiment', 'track', 'kind')},
        'unit': 'pair' if all(len(each['sides']) == 2 for each in evaluations) else 'trial',
        'counted': len(evaluations) - excluded,
        'excluded': excluded,
        'corrected': sum(map(is_corrected, evaluations)),
        'sites': len({each['site'] for each in evaluations if each['exclusion'] is None}),
        'policies': sorted({side['policy'] for each in evaluations for side in each['sides']}),
        'categories': sorted({each['category'] for each in evaluations} - {None}),
        'views': [],
        'ranked': [],
        'thin': None,
        'failure': None,
        'leaders': [],
    }


def _by_reason(reasons: Sequence[str | None]) -> list[Document]:
    """The most frequent. Each evaluation also gives its own."""
    counts = Counter(filter(None, reasons)).most_common(_MOST_REASONS)
    return [{'reason': reason, 'count': count} for reason, count in counts]
