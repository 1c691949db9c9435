"""Opens a lab file's question in its ledger, or goes on with it, and tells how far it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rc_arena.errors import ConflictError
from rc_arena.ledger import questions
from rc_arena.ledger.policies import register
from rc_arena.ledger.questions import Asked, Terms
from rc_arena.ledger.store import snapshot, writing
from rc_arena.records import Entry
from rc_arena.results import questions as asking
from rc_cli.lab.lab_file import Lab
from rc_core.errors import UserError
from rc_ranking import Kind


@dataclass(frozen=True)
class Standing:
    """Holds what even a blind operator may know of a question."""

    scenes: int
    answered: bool


def standing(ledger: Path, asked: Asked, kind: Kind) -> Standing:
    with snapshot(ledger, see_held=True) as opened:
        study = asking.study_of(opened, asked, kind)
    return Standing(len(study), bool(study) and study.may_stop())


def open_question(lab: Lab, entries: Sequence[Entry], *, afresh: bool) -> tuple[Asked, str]:
    """Return the file's question, and a notice if that has taken another one's place.

    A question that is half done ends only with `afresh`, since its trials can serve no other.
    """
    ledger = lab.settings.ledger
    with writing(ledger, create=True) as opened, opened.transaction():
        try:
            for entry in entries:
                register(opened, entry)
        except ConflictError as error:
            raise UserError(f'{lab.path}: policies: {error}') from None
        last = questions.read_question(opened)
    question = replace(lab.question, policies=tuple(entry.label for entry in entries))
    embodiment, notice = entries[0].embodiment, ''
    if last and not last.ended:
        wanted = asking.new_terms(question, lab.measure, lab.tasks, embodiment)
        changes = ' and '.join(_changes(last.terms, wanted))
        if not (changes or afresh):
            return last, ''
        if not afresh:
            _refuse_if_half_done(lab, last, changes)
        asking.end(ledger)
        notice = (
            f'Question {last.number} has ended{f", because {changes} changed" if changes else ""}. '
            f'`colosseum question answer --number {last.number}` still shows it.'
        )
    return asking.ask(ledger, question, lab.measure, lab.tasks, embodiment), notice


def _changes(old: Terms, new: Terms) -> list[str]:
    def names(terms: Terms) -> list[str]:
        return [label.partition('@')[0] for label in terms.policies]

    changes = []
    if names(old) != names(new):
        changes.append('the list of policies')
    elif revised := [
        name
        for name, was, now in zip(names(new), old.policies, new.policies, strict=True)
        if was != now
    ]:
        changes.append(f'the weights or settings of {", ".join(revised)}')
    elif old.asks != new.asks:
        changes.append('`no_worse`')
    keys = 'embodiment', 'tasks', 'margin', 'threshold', 'on', 'time_limit'
    return changes + [f'`{key}`' for key in keys if getattr(old, key) != getattr(new, key)]


def _refuse_if_half_done(lab: Lab, last: Asked, changes: str) -> None:
    # A rehearsal stops mattering once the real robot has begun.
    real, simulated = (standing(lab.settings.ledger, last, kind) for kind in ('real', 'simulated'))
    so_far = real if real.scenes else simulated
    if so_far.scenes and not so_far.answered:
        raise UserError(
            f'{changes} changed since question {last.number} was asked, and it has no answer yet '
            f'(scenes so far: {so_far.scenes}). Undo the change to go on with it. Or add '
            '--new-question, which ends it and counts from zero; the ledger keeps its trials'
        )
