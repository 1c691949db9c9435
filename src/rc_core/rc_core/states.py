"""Names the states that a site's nodes tell each other. Each value is a constant in rc_msgs."""

from collections.abc import Sized
from enum import Enum

from rc_core.records import Ending


class Word(str, Enum):
    """Acts as its value in a ROS message and in a sentence."""

    __str__ = str.__str__


class Phase(Word):
    """Says how far a trial has come. rc_msgs/TrialState describes each phase."""

    IDLE = 'idle'
    CLAIMING = 'claiming'
    PREPARING = 'preparing'
    LOADING = 'loading'
    READY = 'ready'
    RUNNING = 'running'
    EXPLAINING = 'explaining'
    SCORING = 'scoring'
    COMPARING = 'comparing'
    VOIDING = 'voiding'


# A side is due, and its policy has not yet been started.
BEFORE_START = (Phase.PREPARING, Phase.LOADING, Phase.READY)
# A score may be given or changed.
OPEN_TO_SCORES = (Phase.PREPARING, Phase.SCORING, Phase.COMPARING, Phase.VOIDING)


def trial_noun(sides: Sized) -> str:
    """Return what the operator calls a trial of these sides."""
    return 'pair' if len(sides) == 2 else 'trial'


class Mode(Word):
    """Says what the safety monitor is doing. rc_msgs/SafetyState describes each mode."""

    DISARMED = 'disarmed'
    ARMED = 'armed'
    HOMING = 'homing'
    PARKING = 'parking'
    OPENING = 'opening'
    BRAKING = 'braking'
    STOPPED = 'stopped'
    FREEING = 'freeing'


class SlowMove(Word):
    """Names a move that the operator asks for, and that no policy steers."""

    HOMING = Mode.HOMING.value
    PARKING = Mode.PARKING.value
    OPENING = Mode.OPENING.value
    BACKING_OFF = 'backing_off'

    @property
    def mode(self) -> Mode:
        return Mode.FREEING if self is SlowMove.BACKING_OFF else Mode(self.value)


class Cause(Word):
    """Says why the safety monitor ended a motion. rc_msgs/RolloutReport describes each cause."""

    DISARMED = 'disarmed'
    BUDGET = 'budget'
    BAD_CHUNK = 'bad_chunk'
    STOPPED = 'stopped'
    COLLISION = 'collision'
    FAULT = 'fault'

    @property
    def ending(self) -> Ending | None:
        """Return the rollout's ending, or None if only the trial manager or the operator knows."""
        return _ENDINGS[self]


_ENDINGS = {
    Cause.DISARMED: None,
    Cause.BUDGET: Ending.BUDGET,
    Cause.BAD_CHUNK: Ending.POLICY_FAULT,
    Cause.STOPPED: None,
    Cause.COLLISION: Ending.COLLISION,
    Cause.FAULT: Ending.SITE_FAULT,
}
