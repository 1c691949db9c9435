"""Corrects a completed trial's score where the relay saw the policy fail, and the site did not."""

from rc_arena.ledger.amendments import add_correction, is_corrected
from rc_arena.ledger.rollouts import read_records
from rc_arena.ledger.store import Ledger
from rc_core.records import Assignment, Ending, Verdict

_REASON = 'The relay saw the policy of side {side} fail, which the site did not report'


def overrule(ledger: Ledger, completed: Assignment) -> None:
    """Append the corrections that are due. The site's reports stay as they came.

    Refusing them could wedge an honest site, which may end a side just as its policy fails.
    """
    # A record from a v1 ledger has no robot. Its side could rightly be run again after a failure.
    records = [record for record in read_records(ledger, completed.id) if record.robot]
    for side in completed.finished:
        own = [record for record in records if record.side == side]
        attempt, score = completed.standing(side), completed.score(side)
        assert attempt is not None
        assert score is not None
        failed = any(record.ending is Ending.POLICY_FAULT for record in own)
        if not failed or attempt.ending.verdict is not Verdict.SCORED:
            continue
        counted = score.model_copy(update={'success': False})
        if not any(record.moved for record in own):
            unmet = (False,) * len(score.conditions_met)
            counted = counted.model_copy(update={'progress': 0.0, 'conditions_met': unmet})
        # A restored ledger has kept the correction, and any later one by an organiser.
        if counted != score and not is_corrected(ledger, completed.id, side):
            add_correction(ledger, counted, _REASON.format(side=side))
