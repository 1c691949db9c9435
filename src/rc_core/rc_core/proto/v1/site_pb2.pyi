from rc_core.proto.v1 import robot_pb2 as _robot_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Assignment(_message.Message):
    __slots__ = ["attempts", "id", "marks", "operator", "retractions", "scores", "seal", "supervised", "task", "tickets"]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    MARKS_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    RETRACTIONS_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    SEAL_FIELD_NUMBER: _ClassVar[int]
    SUPERVISED_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    TICKETS_FIELD_NUMBER: _ClassVar[int]
    attempts: _containers.RepeatedCompositeFieldContainer[Attempt]
    id: str
    marks: _containers.RepeatedCompositeFieldContainer[UnsafeMark]
    operator: str
    retractions: _containers.RepeatedCompositeFieldContainer[Retraction]
    scores: _containers.RepeatedCompositeFieldContainer[Score]
    seal: str
    supervised: bool
    task: Task
    tickets: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., task: _Optional[_Union[Task, _Mapping]] = ..., tickets: _Optional[_Iterable[str]] = ..., attempts: _Optional[_Iterable[_Union[Attempt, _Mapping]]] = ..., scores: _Optional[_Iterable[_Union[Score, _Mapping]]] = ..., operator: _Optional[str] = ..., supervised: bool = ..., seal: _Optional[str] = ..., marks: _Optional[_Iterable[_Union[UnsafeMark, _Mapping]]] = ..., retractions: _Optional[_Iterable[_Union[Retraction, _Mapping]]] = ...) -> None: ...

class Attempt(_message.Message):
    __slots__ = ["assignment_id", "calls", "clamps", "detail", "ended_at", "ending", "id", "limits", "scene_difference", "side", "steps", "surface_height"]
    ASSIGNMENT_ID_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    CLAMPS_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    ENDED_AT_FIELD_NUMBER: _ClassVar[int]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    SCENE_DIFFERENCE_FIELD_NUMBER: _ClassVar[int]
    SIDE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    SURFACE_HEIGHT_FIELD_NUMBER: _ClassVar[int]
    assignment_id: str
    calls: int
    clamps: Clamps
    detail: str
    ended_at: str
    ending: str
    id: str
    limits: _containers.RepeatedCompositeFieldContainer[JointLimits]
    scene_difference: _containers.RepeatedScalarFieldContainer[float]
    side: str
    steps: int
    surface_height: float
    def __init__(self, id: _Optional[str] = ..., assignment_id: _Optional[str] = ..., side: _Optional[str] = ..., ending: _Optional[str] = ..., detail: _Optional[str] = ..., steps: _Optional[int] = ..., calls: _Optional[int] = ..., limits: _Optional[_Iterable[_Union[JointLimits, _Mapping]]] = ..., clamps: _Optional[_Union[Clamps, _Mapping]] = ..., ended_at: _Optional[str] = ..., scene_difference: _Optional[_Iterable[float]] = ..., surface_height: _Optional[float] = ...) -> None: ...

class Card(_message.Message):
    __slots__ = ["conditions", "embodiment", "home", "instruction", "name", "objects", "setup", "site", "success", "timeout"]
    class HomeEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    EMBODIMENT_FIELD_NUMBER: _ClassVar[int]
    HOME_FIELD_NUMBER: _ClassVar[int]
    INSTRUCTION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    SETUP_FIELD_NUMBER: _ClassVar[int]
    SITE_FIELD_NUMBER: _ClassVar[int]
    SUCCESS_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    conditions: _containers.RepeatedScalarFieldContainer[str]
    embodiment: str
    home: _containers.ScalarMap[str, float]
    instruction: str
    name: str
    objects: _containers.RepeatedScalarFieldContainer[str]
    setup: _containers.RepeatedScalarFieldContainer[str]
    site: str
    success: _containers.RepeatedScalarFieldContainer[str]
    timeout: float
    def __init__(self, name: _Optional[str] = ..., embodiment: _Optional[str] = ..., instruction: _Optional[str] = ..., objects: _Optional[_Iterable[str]] = ..., setup: _Optional[_Iterable[str]] = ..., success: _Optional[_Iterable[str]] = ..., timeout: _Optional[float] = ..., conditions: _Optional[_Iterable[str]] = ..., site: _Optional[str] = ..., home: _Optional[_Mapping[str, float]] = ...) -> None: ...

class CardRequest(_message.Message):
    __slots__ = ["campaign", "card", "left", "trials", "waiting"]
    CAMPAIGN_FIELD_NUMBER: _ClassVar[int]
    CARD_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    campaign: str
    card: Card
    left: int
    trials: int
    waiting: str
    def __init__(self, campaign: _Optional[str] = ..., card: _Optional[_Union[Card, _Mapping]] = ..., trials: _Optional[int] = ..., left: _Optional[int] = ..., waiting: _Optional[str] = ...) -> None: ...

class ClaimRequest(_message.Message):
    __slots__ = ["most_sides", "operator", "scripted", "site", "task"]
    MOST_SIDES_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    SCRIPTED_FIELD_NUMBER: _ClassVar[int]
    SITE_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    most_sides: int
    operator: str
    scripted: bool
    site: Site
    task: Task
    def __init__(self, site: _Optional[_Union[Site, _Mapping]] = ..., task: _Optional[_Union[Task, _Mapping]] = ..., scripted: bool = ..., operator: _Optional[str] = ..., most_sides: _Optional[int] = ...) -> None: ...

class Clamps(_message.Message):
    __slots__ = ["acceleration", "body", "keep_out", "lead", "position", "reach", "speed", "step", "surface"]
    ACCELERATION_FIELD_NUMBER: _ClassVar[int]
    BODY_FIELD_NUMBER: _ClassVar[int]
    KEEP_OUT_FIELD_NUMBER: _ClassVar[int]
    LEAD_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    REACH_FIELD_NUMBER: _ClassVar[int]
    SPEED_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    SURFACE_FIELD_NUMBER: _ClassVar[int]
    acceleration: int
    body: int
    keep_out: int
    lead: int
    position: int
    reach: int
    speed: int
    step: int
    surface: int
    def __init__(self, position: _Optional[int] = ..., step: _Optional[int] = ..., speed: _Optional[int] = ..., acceleration: _Optional[int] = ..., lead: _Optional[int] = ..., body: _Optional[int] = ..., surface: _Optional[int] = ..., keep_out: _Optional[int] = ..., reach: _Optional[int] = ...) -> None: ...

class Closure(_message.Message):
    __slots__ = ["assignment_id", "bad_scene", "feedback", "outcome", "preference"]
    ASSIGNMENT_ID_FIELD_NUMBER: _ClassVar[int]
    BAD_SCENE_FIELD_NUMBER: _ClassVar[int]
    FEEDBACK_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    PREFERENCE_FIELD_NUMBER: _ClassVar[int]
    assignment_id: str
    bad_scene: bool
    feedback: str
    outcome: str
    preference: str
    def __init__(self, assignment_id: _Optional[str] = ..., outcome: _Optional[str] = ..., preference: _Optional[str] = ..., feedback: _Optional[str] = ..., bad_scene: bool = ...) -> None: ...

class Demand(_message.Message):
    __slots__ = ["cards", "expired", "held", "left_out", "load_late", "max_timeout", "pairs", "protocol", "question", "shortage", "waiting"]
    CARDS_FIELD_NUMBER: _ClassVar[int]
    EXPIRED_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    LEFT_OUT_FIELD_NUMBER: _ClassVar[int]
    LOAD_LATE_FIELD_NUMBER: _ClassVar[int]
    MAX_TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    PAIRS_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    SHORTAGE_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    cards: _containers.RepeatedCompositeFieldContainer[CardRequest]
    expired: str
    held: int
    left_out: str
    load_late: bool
    max_timeout: float
    pairs: int
    protocol: int
    question: QuestionProgress
    shortage: str
    waiting: str
    def __init__(self, pairs: _Optional[int] = ..., cards: _Optional[_Iterable[_Union[CardRequest, _Mapping]]] = ..., waiting: _Optional[str] = ..., expired: _Optional[str] = ..., protocol: _Optional[int] = ..., max_timeout: _Optional[float] = ..., left_out: _Optional[str] = ..., shortage: _Optional[str] = ..., held: _Optional[int] = ..., question: _Optional[_Union[QuestionProgress, _Mapping]] = ..., load_late: bool = ...) -> None: ...

class FromSite(_message.Message):
    __slots__ = ["observation", "open"]
    class Open(_message.Message):
        __slots__ = ["robot", "rollout_id", "ticket"]
        ROBOT_FIELD_NUMBER: _ClassVar[int]
        ROLLOUT_ID_FIELD_NUMBER: _ClassVar[int]
        TICKET_FIELD_NUMBER: _ClassVar[int]
        robot: _robot_pb2.Robot
        rollout_id: str
        ticket: str
        def __init__(self, ticket: _Optional[str] = ..., rollout_id: _Optional[str] = ..., robot: _Optional[_Union[_robot_pb2.Robot, _Mapping]] = ...) -> None: ...
    OBSERVATION_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    observation: _robot_pb2.Observation
    open: FromSite.Open
    def __init__(self, open: _Optional[_Union[FromSite.Open, _Mapping]] = ..., observation: _Optional[_Union[_robot_pb2.Observation, _Mapping]] = ...) -> None: ...

class Holdings(_message.Message):
    __slots__ = ["protocol", "reports", "site"]
    class ReportsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    SITE_FIELD_NUMBER: _ClassVar[int]
    protocol: int
    reports: _containers.ScalarMap[str, int]
    site: str
    def __init__(self, site: _Optional[str] = ..., reports: _Optional[_Mapping[str, int]] = ..., protocol: _Optional[int] = ...) -> None: ...

class JointLimits(_message.Message):
    __slots__ = ["lower", "max_acceleration", "max_lead", "max_speed", "max_step", "name", "upper"]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    MAX_ACCELERATION_FIELD_NUMBER: _ClassVar[int]
    MAX_LEAD_FIELD_NUMBER: _ClassVar[int]
    MAX_SPEED_FIELD_NUMBER: _ClassVar[int]
    MAX_STEP_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    lower: float
    max_acceleration: float
    max_lead: float
    max_speed: float
    max_step: float
    name: str
    upper: float
    def __init__(self, name: _Optional[str] = ..., lower: _Optional[float] = ..., upper: _Optional[float] = ..., max_step: _Optional[float] = ..., max_speed: _Optional[float] = ..., max_acceleration: _Optional[float] = ..., max_lead: _Optional[float] = ...) -> None: ...

class PreferenceChange(_message.Message):
    __slots__ = ["assignment_id", "preference"]
    ASSIGNMENT_ID_FIELD_NUMBER: _ClassVar[int]
    PREFERENCE_FIELD_NUMBER: _ClassVar[int]
    assignment_id: str
    preference: str
    def __init__(self, assignment_id: _Optional[str] = ..., preference: _Optional[str] = ...) -> None: ...

class QuestionProgress(_message.Message):
    __slots__ = ["alone", "due", "remaining", "stop", "tasks", "trials", "waiting"]
    ALONE_FIELD_NUMBER: _ClassVar[int]
    DUE_FIELD_NUMBER: _ClassVar[int]
    REMAINING_FIELD_NUMBER: _ClassVar[int]
    STOP_FIELD_NUMBER: _ClassVar[int]
    TASKS_FIELD_NUMBER: _ClassVar[int]
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    alone: bool
    due: Task
    remaining: int
    stop: bool
    tasks: _containers.RepeatedCompositeFieldContainer[Task]
    trials: int
    waiting: str
    def __init__(self, trials: _Optional[int] = ..., remaining: _Optional[int] = ..., stop: bool = ..., due: _Optional[_Union[Task, _Mapping]] = ..., tasks: _Optional[_Iterable[_Union[Task, _Mapping]]] = ..., waiting: _Optional[str] = ..., alone: bool = ...) -> None: ...

class Receipt(_message.Message):
    __slots__ = ["too_late"]
    TOO_LATE_FIELD_NUMBER: _ClassVar[int]
    too_late: bool
    def __init__(self, too_late: bool = ...) -> None: ...

class Retraction(_message.Message):
    __slots__ = ["assignment_id", "revision", "rollout_id", "slip"]
    ASSIGNMENT_ID_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    ROLLOUT_ID_FIELD_NUMBER: _ClassVar[int]
    SLIP_FIELD_NUMBER: _ClassVar[int]
    assignment_id: str
    revision: int
    rollout_id: str
    slip: str
    def __init__(self, assignment_id: _Optional[str] = ..., rollout_id: _Optional[str] = ..., slip: _Optional[str] = ..., revision: _Optional[int] = ...) -> None: ...

class Score(_message.Message):
    __slots__ = ["assignment_id", "conditions_met", "progress", "revision", "side", "success"]
    ASSIGNMENT_ID_FIELD_NUMBER: _ClassVar[int]
    CONDITIONS_MET_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    SIDE_FIELD_NUMBER: _ClassVar[int]
    SUCCESS_FIELD_NUMBER: _ClassVar[int]
    assignment_id: str
    conditions_met: _containers.RepeatedScalarFieldContainer[bool]
    progress: float
    revision: int
    side: str
    success: bool
    def __init__(self, assignment_id: _Optional[str] = ..., side: _Optional[str] = ..., progress: _Optional[float] = ..., success: bool = ..., conditions_met: _Optional[_Iterable[bool]] = ..., revision: _Optional[int] = ...) -> None: ...

class SealedDraw(_message.Message):
    __slots__ = ["seal", "site"]
    SEAL_FIELD_NUMBER: _ClassVar[int]
    SITE_FIELD_NUMBER: _ClassVar[int]
    seal: str
    site: str
    def __init__(self, site: _Optional[str] = ..., seal: _Optional[str] = ...) -> None: ...

class ShiftEnd(_message.Message):
    __slots__ = ["operator", "site", "unblind"]
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    SITE_FIELD_NUMBER: _ClassVar[int]
    UNBLIND_FIELD_NUMBER: _ClassVar[int]
    operator: str
    site: str
    unblind: bool
    def __init__(self, site: _Optional[str] = ..., unblind: bool = ..., operator: _Optional[str] = ...) -> None: ...

class Site(_message.Message):
    __slots__ = ["cameras", "embodiment", "journal_id", "name", "no_hands", "protocol", "simulated"]
    CAMERAS_FIELD_NUMBER: _ClassVar[int]
    EMBODIMENT_FIELD_NUMBER: _ClassVar[int]
    JOURNAL_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NO_HANDS_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    SIMULATED_FIELD_NUMBER: _ClassVar[int]
    cameras: _containers.RepeatedScalarFieldContainer[str]
    embodiment: str
    journal_id: str
    name: str
    no_hands: bool
    protocol: int
    simulated: bool
    def __init__(self, name: _Optional[str] = ..., journal_id: _Optional[str] = ..., embodiment: _Optional[str] = ..., cameras: _Optional[_Iterable[str]] = ..., simulated: bool = ..., protocol: _Optional[int] = ..., no_hands: bool = ...) -> None: ...

class Strike(_message.Message):
    __slots__ = ["assignment_id", "reason"]
    ASSIGNMENT_ID_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    assignment_id: str
    reason: str
    def __init__(self, assignment_id: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class Task(_message.Message):
    __slots__ = ["card", "conditions", "difficulty", "home", "instruction", "practice", "timeout", "timeout_steps"]
    class HomeEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    CARD_FIELD_NUMBER: _ClassVar[int]
    CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    DIFFICULTY_FIELD_NUMBER: _ClassVar[int]
    HOME_FIELD_NUMBER: _ClassVar[int]
    INSTRUCTION_FIELD_NUMBER: _ClassVar[int]
    PRACTICE_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_STEPS_FIELD_NUMBER: _ClassVar[int]
    card: Card
    conditions: _containers.RepeatedScalarFieldContainer[str]
    difficulty: int
    home: _containers.ScalarMap[str, float]
    instruction: str
    practice: bool
    timeout: float
    timeout_steps: int
    def __init__(self, instruction: _Optional[str] = ..., difficulty: _Optional[int] = ..., conditions: _Optional[_Iterable[str]] = ..., timeout_steps: _Optional[int] = ..., practice: bool = ..., card: _Optional[_Union[Card, _Mapping]] = ..., timeout: _Optional[float] = ..., home: _Optional[_Mapping[str, float]] = ...) -> None: ...

class ToSite(_message.Message):
    __slots__ = ["chunk", "ended", "late", "ready"]
    class Ended(_message.Message):
        __slots__ = ["ending"]
        ENDING_FIELD_NUMBER: _ClassVar[int]
        ending: str
        def __init__(self, ending: _Optional[str] = ...) -> None: ...
    class Late(_message.Message):
        __slots__ = ["call"]
        CALL_FIELD_NUMBER: _ClassVar[int]
        call: int
        def __init__(self, call: _Optional[int] = ...) -> None: ...
    class Ready(_message.Message):
        __slots__ = ["call_deadline", "image_size"]
        CALL_DEADLINE_FIELD_NUMBER: _ClassVar[int]
        IMAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
        call_deadline: float
        image_size: _robot_pb2.ImageSize
        def __init__(self, call_deadline: _Optional[float] = ..., image_size: _Optional[_Union[_robot_pb2.ImageSize, _Mapping]] = ...) -> None: ...
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    LATE_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    chunk: _robot_pb2.Chunk
    ended: ToSite.Ended
    late: ToSite.Late
    ready: ToSite.Ready
    def __init__(self, ready: _Optional[_Union[ToSite.Ready, _Mapping]] = ..., chunk: _Optional[_Union[_robot_pb2.Chunk, _Mapping]] = ..., late: _Optional[_Union[ToSite.Late, _Mapping]] = ..., ended: _Optional[_Union[ToSite.Ended, _Mapping]] = ...) -> None: ...

class TrialReport(_message.Message):
    __slots__ = ["attempt", "closure", "mark", "preference_change", "reports_before", "retraction", "score", "strike"]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    CLOSURE_FIELD_NUMBER: _ClassVar[int]
    MARK_FIELD_NUMBER: _ClassVar[int]
    PREFERENCE_CHANGE_FIELD_NUMBER: _ClassVar[int]
    REPORTS_BEFORE_FIELD_NUMBER: _ClassVar[int]
    RETRACTION_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    STRIKE_FIELD_NUMBER: _ClassVar[int]
    attempt: Attempt
    closure: Closure
    mark: UnsafeMark
    preference_change: PreferenceChange
    reports_before: int
    retraction: Retraction
    score: Score
    strike: Strike
    def __init__(self, reports_before: _Optional[int] = ..., attempt: _Optional[_Union[Attempt, _Mapping]] = ..., mark: _Optional[_Union[UnsafeMark, _Mapping]] = ..., score: _Optional[_Union[Score, _Mapping]] = ..., closure: _Optional[_Union[Closure, _Mapping]] = ..., retraction: _Optional[_Union[Retraction, _Mapping]] = ..., preference_change: _Optional[_Union[PreferenceChange, _Mapping]] = ..., strike: _Optional[_Union[Strike, _Mapping]] = ...) -> None: ...

class UnsafeMark(_message.Message):
    __slots__ = ["again", "assignment_id", "rollout_id"]
    AGAIN_FIELD_NUMBER: _ClassVar[int]
    ASSIGNMENT_ID_FIELD_NUMBER: _ClassVar[int]
    ROLLOUT_ID_FIELD_NUMBER: _ClassVar[int]
    again: bool
    assignment_id: str
    rollout_id: str
    def __init__(self, assignment_id: _Optional[str] = ..., rollout_id: _Optional[str] = ..., again: bool = ...) -> None: ...
