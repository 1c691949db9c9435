"""Defines what a site reports of a trial."""

from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field, NonNegativeInt, model_validator

from rc_core.embodiment import JointLimits
from rc_core.models import Line, Model
from rc_core.trials.endings import Ending, Outcome, Slip
from rc_core.trials.fields import Key, Share, Side, Text, none_if_unset

MAX_REVISIONS = 100
# Two heights of the surface that differ by less than this, in metres, are the same.
SURFACE_TOLERANCE = 1e-4


def same_height(one: float | None, other: float | None) -> bool:
    """Compare two heights of the surface, in metres. None stands for no surface."""
    if one is None or other is None:
        return one is other
    return abs(one - other) < SURFACE_TOLERANCE


class Clamps(Model):
    """Counts the steps on which each kind of limit changed what was asked."""

    position: NonNegativeInt = 0
    step: NonNegativeInt = 0
    speed: NonNegativeInt = 0
    acceleration: NonNegativeInt = 0
    lead: NonNegativeInt = 0
    # The guard's changes, which keep the robot from what each one names.
    body: NonNegativeInt = 0
    surface: NonNegativeInt = 0
    keep_out: NonNegativeInt = 0
    # A hand's pose was out of reach, or too near a singularity.
    reach: NonNegativeInt = 0


class Attempt(Model):
    """Records one rollout of a side, as its site saw it."""

    id: Key
    assignment_id: Key
    side: Side
    ending: Ending
    detail: Text = ''
    steps: NonNegativeInt = 0
    calls: NonNegativeInt = 0
    limits: tuple[JointLimits, ...] = ()
    clamps: Clamps = Clamps()
    # At Start, how far the scene was from side A's first frame. Empty, or a value for each camera.
    scene_difference: Annotated[tuple[Share, ...], Field(max_length=8)] = ()
    ended_at: AwareDatetime
    surface_height: float | None = None  # metres above the robot's base frame

    @property
    def started(self) -> bool:
        """Whether the robot may have moved. A crash can lose the counts, but not the limits."""
        return bool(self.limits or self.steps or self.calls)

    @model_validator(mode='before')
    @classmethod
    def _read_an_unset_height_as_none(cls, data: Any) -> Any:
        return none_if_unset(cls, data, 'surface_height')


class UnsafeMark(Model):
    """Records the operator's word that a rollout moved unsafely. Its attempt keeps its ending."""

    assignment_id: Key
    rollout_id: Key
    again: bool = False  # an earlier "unsafe" of this rollout was taken back. This one is final


class Retraction(Model):
    """Records that a rollout's Finish or its "unsafe" was a slip. The first answer is kept."""

    assignment_id: Key
    rollout_id: Key
    slip: Slip
    revision: NonNegativeInt  # of its side's next score. The earlier ones no longer count


class Score(Model):
    """Records the operator's score of one side."""

    assignment_id: Key
    side: Side
    progress: Share
    success: bool
    conditions_met: tuple[bool, ...] = ()
    # Until the trial is submitted a score can be changed. All are kept, and the last counts.
    revision: Annotated[int, Field(ge=0, le=MAX_REVISIONS)] = 0

    @model_validator(mode='after')
    def _success_is_full_progress(self) -> 'Score':
        if self.success and self.progress < 1:
            raise ValueError('success means full progress')
        return self


class Closure(Model):
    """Records how a trial was closed, with the operator's preference and feedback."""

    assignment_id: Key
    outcome: Outcome
    preference: Side | Literal['tie', ''] = ''
    feedback: Text = ''  # or, for a trial that lacks a side or is not complete, the reason
    bad_scene: bool = False  # the operator struck it, so it is void though sides have finished


class PreferenceChange(Model):
    """Records the preference that the operator meant to submit. The closure keeps the first."""

    assignment_id: Key
    preference: Side | Literal['tie']


class Strike(Model):
    """Records the operator's word that a trial which was just submitted had a bad scene."""

    assignment_id: Key
    reason: Line


Afterthought = PreferenceChange | Strike  # these follow the closure
Report = Attempt | UnsafeMark | Retraction | Score | Closure | Afterthought
