"""Types, without ROS, the parts of the site's messages that the panel's decisions read."""

from collections.abc import Sequence
from typing import Protocol

from rc_core import problems
from rc_core.records import MAX_TIMEOUT, Verdict, same_height
from rc_core.states import BEFORE_START


class JointPosition(Protocol):
    """Types rc_msgs/JointPosition."""

    name: str
    position: float


class Card(Protocol):
    """Types rc_msgs/Card."""

    name: str
    instruction: str
    objects: Sequence[str]
    setup: Sequence[str]
    success: Sequence[str]
    timeout: float
    conditions: Sequence[str]
    site: str
    home: Sequence[JointPosition]


class CardRequest(Protocol):
    """Types rc_msgs/CardRequest."""

    campaign: str
    version: str
    card: Card
    trials: int
    left: int
    waiting: str


class Task(Protocol):
    """Types rc_msgs/Task."""

    instruction: str
    difficulty: int
    conditions: Sequence[str]
    timeout_steps: int
    practice: bool
    card: Card
    timeout: float
    home: Sequence[JointPosition]


class SideScore(Protocol):
    """Types rc_msgs/SideScore."""

    side: str
    progress: float
    success: bool
    conditions_met: Sequence[bool]


class FinishedSide(Protocol):
    """Types rc_msgs/FinishedSide."""

    side: str
    rollout_id: str
    verdict: str
    scene_difference: Sequence[float]


class EndedRollout(Protocol):
    """Types rc_msgs/EndedRollout."""

    rollout_id: str
    side: str
    description: str
    unsafe: bool
    can_mark: bool
    can_retract: bool
    can_undo_finish: bool


class PairRequest(Protocol):
    """Types rc_msgs/PairRequest."""

    pairs: int
    waiting: str
    shortage: str


class Question(Protocol):
    """Types rc_msgs/Question."""

    asked: bool
    trials: int
    remaining: int
    stop: bool
    due: Task
    waiting: str
    alone: bool


class Scored(Protocol):
    """Types what an open trial and a submitted one have in common."""

    assignment_id: str
    task: Task
    sides: Sequence[str]
    finished: Sequence[FinishedSide]
    scores: Sequence[SideScore]
    preferences: Sequence[str]
    can_strike: bool


class SubmittedTrial(Scored, Protocol):
    """Types rc_msgs/SubmittedTrial."""

    preference: str


class Trial(Scored, Protocol):
    """Types rc_msgs/TrialState."""

    phase: str
    notice: str
    supervised: bool
    side: str
    rollout_id: str
    steps: int
    seconds_left: float
    rollouts: Sequence[EndedRollout]
    late_stop: str
    surface_fixed: bool
    surface_height: float
    reruns_left: int
    kept_if_dropped: int
    last_trial: SubmittedTrial
    site: str
    embodiment: str
    cameras: Sequence[str]
    control_rate: float
    simulated: bool
    arena_online: bool
    request: PairRequest
    cards: Sequence[CardRequest]
    recent_tasks: Sequence[Task]
    listed_tasks: Sequence[Task]
    question: Question
    shift_trials: int
    max_sides: int
    most_sides: int
    operator_name: str
    uploads_waiting: int
    trials_completed: int
    max_timeout: float
    left_out: str


class Safety(Protocol):
    """Types rc_msgs/SafetyState."""

    mode: str
    stop_reason: str
    blockers: Sequence[str]
    blocker_kinds: Sequence[str]
    at_home: bool
    can_back_off: bool
    guarded: bool
    surface_adjustable: bool
    surface_height: float


class SavedScene(Protocol):
    """Types rc_msgs/SavedScene."""

    name: str
    date: str
    task: Task


class CameraShift(Protocol):
    """Types rc_msgs/CameraShift."""

    camera: str
    pixels: float
    since: str
    picture: str


class Recorder(Protocol):
    """Types rc_msgs/RecorderState."""

    folder: str
    problem: str
    notice: str
    to_blur: int
    to_upload: int
    kept_back: int
    assignment_id: str
    reference: Sequence[str]
    scene_difference: Sequence[float]
    scene_name: str
    reference_is_saved: bool
    saved_scenes: Sequence[SavedScene]
    shifts: Sequence[CameraShift]


def timeout_of(task: Task, trial: Trial) -> float:
    """Return a task's timeout in seconds, also if it is given in steps alone."""
    return task.timeout or task.timeout_steps / trial.control_rate


def longest_timeout(trial: Trial) -> float:
    """Return the arena's cap in seconds. It is unknown while the arena is offline."""
    return trial.max_timeout or MAX_TIMEOUT


def has_verdict(trial: Scored, side: str, verdict: Verdict) -> bool:
    """Say whether the side is finished, with this verdict."""
    return any(each.side == side and each.verdict == verdict.value for each in trial.finished)


def blockers(safety: Safety) -> list[problems.Problem]:
    return problems.from_message(safety.blockers, safety.blocker_kinds)


def surface_moved(trial: Trial, safety: Safety) -> bool:
    """Say whether the surface is no longer at the height under which this trial first ran."""
    return trial.surface_fixed and not same_height(trial.surface_height, safety.surface_height)


def has_reference(trial: Trial, recorder: Recorder) -> bool:
    """Say whether there are pictures of the open trial's scene: side A's, or a saved scene's."""
    return recorder.assignment_id == trial.assignment_id and len(recorder.reference) > 0


def resets_scene(trial: Trial, recorder: Recorder) -> bool:
    """Say whether there are pictures to which the scene must now be put back."""
    return trial.phase in BEFORE_START and has_reference(trial, recorder)


def serves_question(trial: Trial, practice: bool) -> bool:
    """Say whether the next trial of the open track goes to the lab's question."""
    return trial.question.asked and not (trial.question.stop or practice)


def task_is_due(trial: Trial, practice: bool) -> bool:
    """Say whether the lab's question leaves no choice of task."""
    return serves_question(trial, practice) and bool(trial.question.due.instruction)
