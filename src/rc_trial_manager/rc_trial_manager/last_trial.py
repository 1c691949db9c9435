"""Puts right a slip in the trial that was just submitted."""

from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.records import Afterthought, PreferenceChange, Strike
from rc_trial_manager.journal import Journal, SubmittedTrial


class LastTrial:
    """Takes a corrected preference or a strike, until the next draw or the end of the shift."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.submitted = journal.last_submitted()

    @property
    def preference(self) -> str:
        """Return the preference that counts now."""
        if self.submitted is None:
            return ''
        changes = [r for r in self.submitted.afterthoughts if isinstance(r, PreferenceChange)]
        return changes[-1].preference if changes else self.submitted.closure.preference

    @property
    def corrections(self) -> list[str]:
        """Return the preferences that the operator is offered in place of the submitted one."""
        if self.submitted is None:
            return []
        assignment = self.submitted.assignment
        offered = (*(assignment.choices or assignment.finished), 'tie')
        return [each for each in offered if self._allows(each, assignment.id)]

    def refresh(self) -> None:
        self.submitted = self._journal.last_submitted()

    def correct_preference(self, assignment_id: str, preference: str) -> None:
        self._add(self._change(assignment_id, preference))

    def strike(self, assignment_id: str, reason: str) -> None:
        self._require(assignment_id)
        self._add(parse(Strike, {'assignment_id': assignment_id, 'reason': reason}))

    def on_named(self) -> None:
        """Take in that the operator may now know who ran, so that nothing more can be changed."""
        if self.submitted:
            self._journal.mark_named(self.submitted.assignment.id)
            self.submitted = None

    def _require(self, assignment_id: str) -> SubmittedTrial:
        if self.submitted is None or self.submitted.assignment.id != assignment_id:
            raise UserError(
                'only the trial that was just submitted can be put right, until the next draw or '
                'the end of the shift. Ask the organiser to exclude any other'
            )
        return self.submitted

    def _change(self, assignment_id: str, preference: str) -> PreferenceChange:
        self._require(assignment_id)
        return parse(PreferenceChange, {'assignment_id': assignment_id, 'preference': preference})

    def _check(self, report: Afterthought) -> None:
        trial = self._require(report.assignment_id)
        trial.assignment.check_afterthought(report, trial.closure, trial.afterthoughts)

    def _allows(self, preference: str, assignment_id: str) -> bool:
        try:
            self._check(self._change(assignment_id, preference))
        except UserError:
            return False
        return True

    def _add(self, report: Afterthought) -> None:
        self._check(report)
        self._journal.record(report)
        self.refresh()
