"""Holds the rollout in progress, and picks its ending when several things end it at once."""

from datetime import datetime, timezone

from pydantic import field_validator

from rc_core.embodiment import JointLimits
from rc_core.models import Model
from rc_core.records import Attempt, Clamps, Ending, Key, Side, Verdict
from rc_core.states import Cause


class MonitorReport(Model):
    """Holds what the safety monitor did with a rollout, as rc_msgs/RolloutReport has it."""

    rollout_id: str
    steps: int
    cause: Cause | None  # None until the rollout is over
    detail: str
    clamps: Clamps

    @field_validator('cause', mode='before')
    @classmethod
    def _a_message_leaves_it_blank(cls, cause: object) -> object:
        return cause or None


class RolloutInProgress(Model):
    """Holds a rollout until its attempt is on record. It is journalled from Start on."""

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

    def ended(self, ending: Ending, detail: str) -> 'RolloutInProgress':
        """Add an ending. The first stands, unless it calls for a rerun and this one is a result."""
        if self.ending:
            replaces = self.ending.verdict is Verdict.RERUN and ending.verdict is not Verdict.RERUN
            if not replaces:
                return self
        return self.model_copy(update={'ending': ending, 'detail': detail})

    def reported(self, report: MonitorReport) -> 'RolloutInProgress':
        """Take in the safety monitor's report. It saw the arm, so its word on blame comes first."""
        rollout = self.model_copy(update={'steps': report.steps, 'clamps': report.clamps})
        if report.cause is Cause.STOPPED and self.ending is not Ending.POLICY_FAULT:
            return rollout.model_copy(update={'stopped': True})
        ending = report.cause.ending if report.cause else None
        if ending is None:
            return rollout
        blames_the_policy = ending.verdict in (Verdict.FAILED, Verdict.ZERO)
        # The monitor keeps its first cause, so the rollout was over before any Finish.
        if blames_the_policy or self.ending is Ending.FINISHED:
            return rollout.model_copy(update={'ending': ending, 'detail': report.detail})
        return rollout.ended(ending, report.detail)

    def attempt(self, assignment_id: str) -> Attempt:
        rollout = self.ended(Ending.SITE_FAULT, 'the safety monitor was disarmed from elsewhere')
        return Attempt(
            **rollout.model_dump(exclude={'stopped'}),
            assignment_id=assignment_id,
            ended_at=datetime.now(timezone.utc),
        )
