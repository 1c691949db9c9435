"""Finds what a summary of a ledger is about: its latest question, or else a board's trials."""

from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cached_property

from rc_arena.ledger.ended import EndedTrial
from rc_arena.ledger.questions import read_question
from rc_arena.ledger.rollouts import SideKey
from rc_arena.ledger.shifts import count_held
from rc_arena.ledger.store import Ledger
from rc_arena.results.questions import find_question, study_of
from rc_arena.results.rollout_table import ScoredRollout, rollout_table
from rc_arena.results.tracks import card_sides, scenes_to_compare
from rc_arena.settings import ArenaSettings
from rc_arena.summary.runs import Run
from rc_arena.summary.subject import (
    Choice,
    Subject,
    find_policies,
    left_out,
    narrowed,
    of_one_board,
    subject_of,
)
from rc_core.errors import UserError
from rc_core.records import FINE_TUNE_TRACK
from rc_ranking import Results, Scene, rollouts_of
from rc_ranking.labels import Labels

_SHARED_FIELDS = [field for field in Run._fields if field in ScoredRollout._fields]


class LedgerSubjects:
    """Reads the rollouts that count from an open ledger, once for any number of summaries.

    The trials in `taken_down` keep their scores, but lose their words and their recordings.
    """

    def __init__(
        self,
        ledger: Ledger,
        ended: Sequence[EndedTrial],
        settings: ArenaSettings,
        taken_down: Container[str] = (),
    ) -> None:
        self._ledger, self._ended = ledger, ended
        self._trials = {trial.id: trial for trial in ended}
        on_cards = [(trial, row) for trial, row in card_sides(ledger, ended) if trial.counts]
        self._cards = rollouts_of([row for _, row in on_cards])
        self._card_trials = [trial.id for trial, _ in on_cards]
        card_rows: dict[SideKey, int] = {
            (trial.id, trial.sides[0].side): n for n, (trial, _) in enumerate(on_cards)
        }
        rows = rollout_table(ledger, ended, settings)
        tasks = Labels.of(row.task for row in rows)
        self.runs: list[Run] = []
        for row, task in zip(rows, tasks.codes.tolist(), strict=True):
            fields = {field: getattr(row, field) for field in _SHARED_FIELDS}
            fields['task'] = tasks.name(task)
            # A campaign has its own name for a checkpoint, and a card's versions are apart.
            if (number := card_rows.get((row.trial, row.side))) is not None:
                for field, names in (('policy', self._cards.policy), ('task', self._cards.task)):
                    fields[field] = names.name(names.codes[number])
            if row.trial in taken_down:
                fields |= {'task': None, 'feedback': '', 'recording': None}
                fields |= {'conditions': (), 'conditions_met': ()}
            self.runs.append(Run(**fields))

    def subject(self, choice: Choice) -> Subject:
        """Call this while the ledger is open. By default it is about what the lab ran last."""
        runs = narrowed(self._of_question_and_track(choice), choice)
        latest = self._trials[runs[-1].trial]
        question = None if choice.asks_anew else latest.question
        runs = of_one_board(
            [
                run
                for run in runs
                if (trial := self._trials[run.trial]).track == latest.track
                and trial.embodiment == latest.embodiment
                and question in (None, trial.question)
            ]
        )
        if question:
            subject = self._of_question(question, runs, choice)
        elif latest.track == FINE_TUNE_TRACK:
            subject = subject_of(runs, self._cards, self._card_trials, choice)
        else:
            results, trials, dropped = self._open_track
            subject = subject_of(runs, results, trials, choice, dropped)
        return replace(subject, left_out=left_out(self.runs, subject.runs))

    def check_not_held(self, choice: Choice) -> None:
        """Refuse while a shift holds back all that is new, or an old verdict would pass for it."""
        asked = read_question(self._ledger)
        shown = {self._trials[run.trial].question for run in self.runs}
        new = asked and not asked.ended and asked.number not in shown
        wanted = not (choice.question or choice.asks_anew or choice.track)
        if (not shown or (new and wanted)) and count_held(self._ledger):
            raise UserError('the trials to report on are held back until the shift ends')

    def _of_question_and_track(self, choice: Choice) -> list[Run]:
        runs = self.runs
        if choice.question:
            find_question(self._ledger, choice.question)
            runs = [run for run in runs if self._trials[run.trial].question == choice.question]
            if not runs:
                raise UserError(f'question {choice.question} has no scored trials to report on')
        if choice.track:
            runs = [run for run in runs if self._trials[run.trial].track == choice.track]
            if not runs:
                raise UserError(f'the {choice.track} track has no scored trials to report on')
        return runs

    def _of_question(self, number: int, runs: list[Run], choice: Choice) -> Subject:
        asked, kind = find_question(self._ledger, number), runs[0].kind
        terms, study = asked.terms, study_of(self._ledger, asked, kind)
        baseline = terms.policies[1] if terms.asks in ('better', 'no-worse') else None
        if choice.baseline:
            (baseline,) = find_policies(runs, [choice.baseline])
        return Subject(
            runs,
            lambda: (study.answer(), study.evidence(kind, terms.on)),
            baseline,
            terms.time_limit,
            number,
        )

    @cached_property
    def _open_track(self) -> tuple[Results, list[str], list[Scene]]:
        whole, dropped = scenes_to_compare(self._ledger, self._ended)
        return Results.from_scenes(whole.values()), list(whole), dropped
