from rc_core.proto.v1 import robot_pb2 as _robot_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Balance(_message.Message):
    __slots__ = ["earned", "outstanding", "spent", "sponsored"]
    EARNED_FIELD_NUMBER: _ClassVar[int]
    OUTSTANDING_FIELD_NUMBER: _ClassVar[int]
    SPENT_FIELD_NUMBER: _ClassVar[int]
    SPONSORED_FIELD_NUMBER: _ClassVar[int]
    earned: int
    outstanding: _containers.RepeatedCompositeFieldContainer[Order]
    spent: int
    sponsored: int
    def __init__(self, earned: _Optional[int] = ..., sponsored: _Optional[int] = ..., spent: _Optional[int] = ..., outstanding: _Optional[_Iterable[_Union[Order, _Mapping]]] = ...) -> None: ...

class CreditsRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class Entry(_message.Message):
    __slots__ = ["action_space", "agent", "cameras", "embodiment", "image_size", "load_seconds", "name", "open_source", "overlap", "revision", "scripted", "tuned_on"]
    ACTION_SPACE_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    CAMERAS_FIELD_NUMBER: _ClassVar[int]
    EMBODIMENT_FIELD_NUMBER: _ClassVar[int]
    IMAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    LOAD_SECONDS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    OPEN_SOURCE_FIELD_NUMBER: _ClassVar[int]
    OVERLAP_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    SCRIPTED_FIELD_NUMBER: _ClassVar[int]
    TUNED_ON_FIELD_NUMBER: _ClassVar[int]
    action_space: str
    agent: bool
    cameras: _containers.RepeatedScalarFieldContainer[str]
    embodiment: str
    image_size: _robot_pb2.ImageSize
    load_seconds: float
    name: str
    open_source: bool
    overlap: bool
    revision: str
    scripted: bool
    tuned_on: str
    def __init__(self, name: _Optional[str] = ..., revision: _Optional[str] = ..., embodiment: _Optional[str] = ..., cameras: _Optional[_Iterable[str]] = ..., agent: bool = ..., scripted: bool = ..., action_space: _Optional[str] = ..., image_size: _Optional[_Union[_robot_pb2.ImageSize, _Mapping]] = ..., load_seconds: _Optional[float] = ..., tuned_on: _Optional[str] = ..., open_source: bool = ..., overlap: bool = ...) -> None: ...

class FromPolicy(_message.Message):
    __slots__ = ["begun", "chunk", "ended", "failure", "note", "offer"]
    class Begun(_message.Message):
        __slots__ = []
        def __init__(self) -> None: ...
    class Ended(_message.Message):
        __slots__ = []
        def __init__(self) -> None: ...
    class Failure(_message.Message):
        __slots__ = ["message"]
        MESSAGE_FIELD_NUMBER: _ClassVar[int]
        message: str
        def __init__(self, message: _Optional[str] = ...) -> None: ...
    class Note(_message.Message):
        __slots__ = ["call", "input_tokens", "output_tokens", "text"]
        CALL_FIELD_NUMBER: _ClassVar[int]
        INPUT_TOKENS_FIELD_NUMBER: _ClassVar[int]
        OUTPUT_TOKENS_FIELD_NUMBER: _ClassVar[int]
        TEXT_FIELD_NUMBER: _ClassVar[int]
        call: int
        input_tokens: int
        output_tokens: int
        text: str
        def __init__(self, call: _Optional[int] = ..., text: _Optional[str] = ..., input_tokens: _Optional[int] = ..., output_tokens: _Optional[int] = ...) -> None: ...
    BEGUN_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    OFFER_FIELD_NUMBER: _ClassVar[int]
    begun: FromPolicy.Begun
    chunk: _robot_pb2.Chunk
    ended: FromPolicy.Ended
    failure: FromPolicy.Failure
    note: FromPolicy.Note
    offer: Offer
    def __init__(self, offer: _Optional[_Union[Offer, _Mapping]] = ..., begun: _Optional[_Union[FromPolicy.Begun, _Mapping]] = ..., chunk: _Optional[_Union[_robot_pb2.Chunk, _Mapping]] = ..., failure: _Optional[_Union[FromPolicy.Failure, _Mapping]] = ..., ended: _Optional[_Union[FromPolicy.Ended, _Mapping]] = ..., note: _Optional[_Union[FromPolicy.Note, _Mapping]] = ...) -> None: ...

class Offer(_message.Message):
    __slots__ = ["entries"]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[Entry]
    def __init__(self, entries: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ...) -> None: ...

class Order(_message.Message):
    __slots__ = ["comparisons", "embodiment", "policy"]
    COMPARISONS_FIELD_NUMBER: _ClassVar[int]
    EMBODIMENT_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    comparisons: int
    embodiment: str
    policy: str
    def __init__(self, embodiment: _Optional[str] = ..., policy: _Optional[str] = ..., comparisons: _Optional[int] = ...) -> None: ...

class PairClosed(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class PairKey(_message.Message):
    __slots__ = ["key"]
    KEY_FIELD_NUMBER: _ClassVar[int]
    key: str
    def __init__(self, key: _Optional[str] = ...) -> None: ...

class ToPolicy(_message.Message):
    __slots__ = ["accepted", "begin", "end", "query"]
    class Accepted(_message.Message):
        __slots__ = ["notices"]
        NOTICES_FIELD_NUMBER: _ClassVar[int]
        notices: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, notices: _Optional[_Iterable[str]] = ...) -> None: ...
    class Begin(_message.Message):
        __slots__ = ["entry", "max_steps", "pair", "robot", "warm_up"]
        ENTRY_FIELD_NUMBER: _ClassVar[int]
        MAX_STEPS_FIELD_NUMBER: _ClassVar[int]
        PAIR_FIELD_NUMBER: _ClassVar[int]
        ROBOT_FIELD_NUMBER: _ClassVar[int]
        WARM_UP_FIELD_NUMBER: _ClassVar[int]
        entry: int
        max_steps: int
        pair: PairKey
        robot: _robot_pb2.Robot
        warm_up: bool
        def __init__(self, robot: _Optional[_Union[_robot_pb2.Robot, _Mapping]] = ..., pair: _Optional[_Union[PairKey, _Mapping]] = ..., entry: _Optional[int] = ..., warm_up: bool = ..., max_steps: _Optional[int] = ...) -> None: ...
    class End(_message.Message):
        __slots__ = ["fault", "withdrawn"]
        FAULT_FIELD_NUMBER: _ClassVar[int]
        WITHDRAWN_FIELD_NUMBER: _ClassVar[int]
        fault: str
        withdrawn: bool
        def __init__(self, fault: _Optional[str] = ..., withdrawn: bool = ...) -> None: ...
    class Query(_message.Message):
        __slots__ = ["calls_left", "instruction", "observation", "seconds", "tail"]
        CALLS_LEFT_FIELD_NUMBER: _ClassVar[int]
        INSTRUCTION_FIELD_NUMBER: _ClassVar[int]
        OBSERVATION_FIELD_NUMBER: _ClassVar[int]
        SECONDS_FIELD_NUMBER: _ClassVar[int]
        TAIL_FIELD_NUMBER: _ClassVar[int]
        calls_left: int
        instruction: str
        observation: _robot_pb2.Observation
        seconds: float
        tail: _robot_pb2.Chunk
        def __init__(self, instruction: _Optional[str] = ..., observation: _Optional[_Union[_robot_pb2.Observation, _Mapping]] = ..., seconds: _Optional[float] = ..., calls_left: _Optional[int] = ..., tail: _Optional[_Union[_robot_pb2.Chunk, _Mapping]] = ...) -> None: ...
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    BEGIN_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    accepted: ToPolicy.Accepted
    begin: ToPolicy.Begin
    end: ToPolicy.End
    query: ToPolicy.Query
    def __init__(self, accepted: _Optional[_Union[ToPolicy.Accepted, _Mapping]] = ..., begin: _Optional[_Union[ToPolicy.Begin, _Mapping]] = ..., query: _Optional[_Union[ToPolicy.Query, _Mapping]] = ..., end: _Optional[_Union[ToPolicy.End, _Mapping]] = ...) -> None: ...
