"""One attempt in progress, and how it is blamed when several things end it at once."""

from datetime import datetime, timezone

from rc_core.embodiment import JointLimits
from rc_core.models import Model
from rc_core.records import Attempt, Clamps, Ending, Key, Side, Verdict

# The causes of rc_msgs/RolloutReport.
STOPPED = 'stopped'
_POLICY_TO_BLAME = {'collision': Ending.COLLISION, 'bad_chunk': Ending.POLICY_FAULT}
_OTHER_CAUSES = {'budget': Ending.BUDGET, 'fault': Ending.SITE_FAULT}


class MonitorReport(Model):
    rollout_id: str
    steps: int
    cause: str
    detail: str
    clamps: Clamps


class Rollout(Model):
    """Journalled from before the monitor is armed until its attempt is on record.

    It is journalled once more if Stop is pressed just after its end, until the operator says why.
    """

    id: Key
    side: Side
    steps: int = 0
    calls: int = 0
    limits: tuple[JointLimits, ...] = ()
    clamps: Clamps = Clamps()
    scene_difference: tuple[float, ...] = ()
    surface_height: float | None = None
    ending: Ending | None = None
    detail: str = ''
    stopped: bool = False  # by the operator, who has yet to say why

    def ended(self, ending: Ending, detail: str) -> 'Rollout':
        """The first ending stands, unless it only calls for a rerun and this one is a result."""
        first = self.ending
        if first and not (first.verdict is Verdict.RERUN and ending.verdict is not Verdict.RERUN):
            return self
        return self.model_copy(update={'ending': ending, 'detail': detail})

    def reported(self, report: MonitorReport) -> 'Rollout':
        """Take in the safety monitor's report. It saw the arm, so its word on blame comes first."""
        rollout = self.model_copy(update={'steps': report.steps, 'clamps': report.clamps})
        if report.cause in _POLICY_TO_BLAME:
            ending = _POLICY_TO_BLAME[report.cause]
            return rollout.model_copy(update={'ending': ending, 'detail': report.detail})
        if report.cause in _OTHER_CAUSES:
            if self.ending is Ending.FINISHED:
                # The monitor keeps its first cause, so the rollout was over before Finish.
                rollout = rollout.model_copy(update={'ending': None})
            return rollout.ended(_OTHER_CAUSES[report.cause], report.detail)
        if report.cause == STOPPED and self.ending is not Ending.POLICY_FAULT:
            return rollout.model_copy(update={'stopped': True})
        return rollout

    def attempt(self, assignment_id: str) -> Attempt:
        rollout = self.ended(Ending.SITE_FAULT, 'the safety monitor was disarmed from elsewhere')
        return Attempt(
            **rollout.model_dump(exclude={'stopped'}),
            assignment_id=assignment_id,
            ended_at=datetime.now(timezone.utc),
        )
