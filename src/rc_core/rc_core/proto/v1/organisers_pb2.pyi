from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class Amended(_message.Message):
    __slots__ = ["excluded_with", "pair"]
    EXCLUDED_WITH_FIELD_NUMBER: _ClassVar[int]
    PAIR_FIELD_NUMBER: _ClassVar[int]
    excluded_with: _containers.RepeatedScalarFieldContainer[str]
    pair: str
    def __init__(self, pair: _Optional[str] = ..., excluded_with: _Optional[_Iterable[str]] = ...) -> None: ...

class BackupBlock(_message.Message):
    __slots__ = ["data"]
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...

class BackupRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class Exclusion(_message.Message):
    __slots__ = ["excluded", "pair", "reason"]
    EXCLUDED_FIELD_NUMBER: _ClassVar[int]
    PAIR_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    excluded: bool
    pair: str
    reason: str
    def __init__(self, pair: _Optional[str] = ..., excluded: bool = ..., reason: _Optional[str] = ...) -> None: ...
