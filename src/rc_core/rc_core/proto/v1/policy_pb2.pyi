from rc_core.proto.v1 import robot_pb2 as _robot_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class FromPolicy(_message.Message):
    __slots__ = ["begun", "chunk", "ended", "failure", "offer"]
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
    BEGUN_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    OFFER_FIELD_NUMBER: _ClassVar[int]
    begun: FromPolicy.Begun
    chunk: _robot_pb2.Chunk
    ended: FromPolicy.Ended
    failure: FromPolicy.Failure
    offer: Offer
    def __init__(self, offer: _Optional[_Union[Offer, _Mapping]] = ..., begun: _Optional[_Union[FromPolicy.Begun, _Mapping]] = ..., chunk: _Optional[_Union[_robot_pb2.Chunk, _Mapping]] = ..., failure: _Optional[_Union[FromPolicy.Failure, _Mapping]] = ..., ended: _Optional[_Union[FromPolicy.Ended, _Mapping]] = ...) -> None: ...

class Offer(_message.Message):
    __slots__ = ["agent", "cameras", "embodiment", "name", "scripted"]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    CAMERAS_FIELD_NUMBER: _ClassVar[int]
    EMBODIMENT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SCRIPTED_FIELD_NUMBER: _ClassVar[int]
    agent: bool
    cameras: _containers.RepeatedScalarFieldContainer[str]
    embodiment: str
    name: str
    scripted: bool
    def __init__(self, name: _Optional[str] = ..., embodiment: _Optional[str] = ..., cameras: _Optional[_Iterable[str]] = ..., agent: bool = ..., scripted: bool = ...) -> None: ...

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
        __slots__ = []
        def __init__(self) -> None: ...
    class Begin(_message.Message):
        __slots__ = ["pair", "robot"]
        PAIR_FIELD_NUMBER: _ClassVar[int]
        ROBOT_FIELD_NUMBER: _ClassVar[int]
        pair: PairKey
        robot: _robot_pb2.Robot
        def __init__(self, robot: _Optional[_Union[_robot_pb2.Robot, _Mapping]] = ..., pair: _Optional[_Union[PairKey, _Mapping]] = ...) -> None: ...
    class End(_message.Message):
        __slots__ = ["fault"]
        FAULT_FIELD_NUMBER: _ClassVar[int]
        fault: str
        def __init__(self, fault: _Optional[str] = ...) -> None: ...
    class Query(_message.Message):
        __slots__ = ["instruction", "observation"]
        INSTRUCTION_FIELD_NUMBER: _ClassVar[int]
        OBSERVATION_FIELD_NUMBER: _ClassVar[int]
        instruction: str
        observation: _robot_pb2.Observation
        def __init__(self, instruction: _Optional[str] = ..., observation: _Optional[_Union[_robot_pb2.Observation, _Mapping]] = ...) -> None: ...
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    BEGIN_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    accepted: ToPolicy.Accepted
    begin: ToPolicy.Begin
    end: ToPolicy.End
    query: ToPolicy.Query
    def __init__(self, accepted: _Optional[_Union[ToPolicy.Accepted, _Mapping]] = ..., begin: _Optional[_Union[ToPolicy.Begin, _Mapping]] = ..., query: _Optional[_Union[ToPolicy.Query, _Mapping]] = ..., end: _Optional[_Union[ToPolicy.End, _Mapping]] = ...) -> None: ...
