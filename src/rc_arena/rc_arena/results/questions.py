"""Asks and ends a single lab's question, and gathers the trials that were drawn for it."""

import secrets
from collections.abc import Collection, Sequence
from pathlib import Path

from rc_arena.ledger import questions
from rc_arena.ledger.ended import read_ended
from rc_arena.ledger.policies import read_policies
from rc_arena.ledger.questions import Asked, Terms
from rc_arena.ledger.rollouts import read_dropped_after_a_start
from rc_arena.ledger.store import Ledger, writing
from rc_arena.ledger.tokens import is_shared
from rc_arena.records import Entry
from rc_arena.results.tracks import as_scenes
from rc_core.errors import UserError
from rc_core.models import parse, unknown
from rc_core.records import Task
from rc_ranking import Kind, Question, Study
from rc_ranking.comparison.measures import Measure


def ask(
    path: Path, question: Question, measure: Measure, tasks: Sequence[Task], embodiment: str | None
) -> Asked:
    """Open a question. Its policies may be named without their revisions, where that is clear."""
    with writing(path) as ledger, ledger.transaction():
        if is_shared(ledger):
            raise UserError("a question would take over everyone's draws: ask it in a single lab")
        if (last := questions.read_question(ledger)) and not last.ended:
            raise UserError(
                f'question {last.number} is still open: `colosseum question end` closes it'
            )
        entries = _find_policies(read_policies(ledger).values(), question.policies, embodiment)
        fields = {
            'embodiment': entries[0].embodiment,
            'policies': [entry.label for entry in entries],
            'on': measure.name,
            'time_limit': measure.time_limit,
            'tasks': tasks,
            'seed': secrets.token_hex(16),
        }
        questions.add_question(ledger, parse(Terms, vars(question) | fields))
        return find_question(ledger)


def end(path: Path) -> Asked:
    with writing(path) as ledger, ledger.transaction():
        if (asked := find_question(ledger)).ended:
            raise UserError(f'question {asked.number} has ended already')
        questions.add_ending(ledger, asked.number)
    return asked


def find_question(ledger: Ledger, number: int | None = None) -> Asked:
    """Return the question of that number, or else the newest."""
    if asked := questions.read_question(ledger, number):
        return asked
    if count := questions.count_questions(ledger):
        raise UserError(f'there is no question {number}: the newest is {count}')
    raise UserError('no question has been asked: `colosseum question ask` does that')


def study_of(ledger: Ledger, asked: Asked, kind: Kind) -> Study:
    """Gather the trials that were drawn for a question, as far as their policies may be named.

    Those that were dropped after a start count too, so that dropping one gains nothing.
    """
    ended = {trial.id: trial for trial in read_ended(ledger)}
    started = read_dropped_after_a_start(ledger)
    trials = [
        trial
        for trial in map(ended.__getitem__, questions.read_closed(ledger, asked.number))
        if trial.kind == kind
        and trial.named
        and trial.exclusion is None
        and (trial.complete or trial.id in started)
    ]
    return Study.of_scenes(
        asked.terms.question, as_scenes(ledger, trials).values(), asked.terms.measure
    )


def _find_policies(
    offered: Collection[Entry], names: Sequence[str], embodiment: str | None
) -> list[Entry]:
    offered = [entry for entry in offered if not entry.tuned_on]
    robots = sorted({entry.embodiment for entry in offered})
    if not robots:
        raise UserError('no policy has been offered to this arena: serve the policies first')
    if embodiment not in (None, *robots):
        raise UserError(unknown('embodiment', embodiment or '', robots))
    offered = [entry for entry in offered if embodiment in (None, entry.embodiment)]
    found = [_matches(offered, name) for name in names]
    common = set.intersection(*({entry.embodiment for entry in each} for each in found))
    if not common:
        raise UserError('these policies are not all for the same robot')
    if len(common) > 1:
        raise UserError(f'choose the robot with --embodiment: {", ".join(sorted(common))}')
    entries = []
    for name, matches in zip(names, found, strict=True):
        first, *others = (entry for entry in matches if entry.embodiment in common)
        if others:
            labels = ', '.join(entry.label for entry in (first, *others))
            raise UserError(f'{name!r} has several revisions, the newest last. Name one: {labels}')
        entries.append(first)
    if len({entry.label for entry in entries}) < len(entries):
        raise UserError('name different policies')
    return entries


def _matches(offered: Collection[Entry], name: str) -> list[Entry]:
    found = [entry for entry in offered if entry.label.lower() == name.lower()]
    found = found or [entry for entry in offered if entry.name.lower() == name.lower()]
    if not found:
        known = dict.fromkeys(entry.label if '@' in name else entry.name for entry in offered)
        raise UserError(f'serve each policy first; {unknown("policy", name, known)}')
    return found
