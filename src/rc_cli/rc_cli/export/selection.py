"""Picks the rollouts that an export is asked for."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from rc_arena.results import ScoredRollout
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_ranking.labels import labels_named, name_key

# Without a choice, the first of these that has rollouts. A scripted trial ran on a real robot.
_KINDS_THAT_MIX = ('real', 'scripted'), ('simulated',), ('practice',)


@dataclass(frozen=True)
class Selection:
    """Holds the filters. A rollout must pass all of them, and match one of the names in each."""

    policies: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()
    sites: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    embodiment: str | None = None
    since: datetime | None = None
    success: bool | None = None
    min_progress: float = 0.0
    met: tuple[str, ...] = ()  # all of these conditions
    unmet: tuple[str, ...] = ()

    def apply(self, rollouts: Sequence[ScoredRollout]) -> tuple[list[ScoredRollout], list[str]]:
        """Return the rollouts, which are of one robot, and notes on what was left out unasked."""
        if not rollouts:
            raise UserError('the ledger has no scored rollout that counts')
        chosen, notes = list(rollouts), list[str]()
        for flag, passes in self._by_origin(rollouts).items():
            chosen = _narrowed(chosen, flag, passes)
        # Before the scores, so that a real robot without a success never gives simulated ones.
        if not self.kinds:
            chosen, notes = _of_one_kind(chosen)
        for flag, passes in self._by_score(chosen).items():
            chosen = _narrowed(chosen, flag, passes)
        if len(robots := sorted({each.embodiment for each in chosen})) > 1:
            raise UserError(
                f'a dataset is of one robot, and these rollouts ran on {" and ".join(robots)}: '
                'choose with --embodiment'
            )
        return chosen, notes

    def _by_origin(self, known: Sequence[ScoredRollout]) -> dict[str, '_Filter']:
        policies = {_policy(name, known) for name in self.policies}
        names = [text for each in known for text in (each.task, each.instruction)]
        tasks = {_unique('task', name, names) for name in self.tasks}
        sites = {_unique('site', name, (each.site for each in known)) for name in self.sites}
        return {
            f'the robot {self.embodiment}': lambda r: self.embodiment in (None, r.embodiment),
            '--policy': lambda r: not policies or r.policy in policies,
            '--task': lambda r: (
                not tasks or bool({name_key(r.task), name_key(r.instruction)} & tasks)
            ),
            '--site': lambda r: not sites or name_key(r.site) in sites,
            '--kind': lambda r: not self.kinds or r.kind in self.kinds,
            '--since': lambda r: not self.since or r.date >= self.since,
        }

    def _by_score(self, known: Sequence[ScoredRollout]) -> dict[str, '_Filter']:
        texts = [text for each in known for text in each.conditions]
        met, unmet = (
            {_unique('condition', n, texts) for n in own} for own in (self.met, self.unmet)
        )
        return {
            '--success' if self.success else '--failure': lambda r: (
                self.success in (None, r.success)
            ),
            '--min-progress': lambda r: r.progress >= self.min_progress - 1e-9,
            '--met': lambda r: met <= _conditions(r, met=True),
            '--unmet': lambda r: unmet <= _conditions(r, met=False),
        }


_Filter = Callable[[ScoredRollout], bool]


def _narrowed(rollouts: list[ScoredRollout], flag: str, passes: _Filter) -> list[ScoredRollout]:
    if left := list(filter(passes, rollouts)):
        return left
    raise UserError(f'no rollout is left to export: {flag} takes out the last {len(rollouts)}')


def _of_one_kind(rollouts: list[ScoredRollout]) -> tuple[list[ScoredRollout], list[str]]:
    counts = Counter(each.kind for each in rollouts)
    kinds = next(kinds for kinds in _KINDS_THAT_MIX if counts.keys() & kinds)
    notes = [
        f'Rollouts of {kind} trials are left out: {count}. --kind {kind} exports them.'
        for kind, count in counts.items()
        if kind not in kinds
    ]
    return [each for each in rollouts if each.kind in kinds], notes


def _conditions(rollout: ScoredRollout, *, met: bool) -> set[str]:
    """A rollout whose conditions nobody ticked off has neither met nor missed any."""
    ticks = zip(rollout.conditions, rollout.conditions_met, strict=False)
    return {name_key(text) for text, tick in ticks if tick == met}


def _policy(name: str, rollouts: Sequence[ScoredRollout]) -> str:
    known = sorted({each.policy for each in rollouts})
    match labels_named(name, known):
        case []:
            raise UserError(unknown('policy', name, known))
        case [label]:
            return label
        case labels:
            raise UserError(f'{name!r} has several revisions, so name each: {", ".join(labels)}')


def _unique(noun: str, name: str, known: Iterable[str]) -> str:
    """Return the key of that very text, or else of the only one that contains it."""
    key, texts = name_key(name), {name_key(text): text for text in sorted(set(known))}
    if not texts:
        raise UserError(f'these rollouts have no {noun}s')
    match [key] if key in texts else [own for own in texts if key and key in own]:
        case []:
            raise UserError(unknown(noun, name, map(repr, texts.values())))
        case [found]:
            return found
        case several:
            listed = ', '.join(repr(texts[own]) for own in several)
            raise UserError(f'{name!r} fits more than one {noun}: {listed}')
