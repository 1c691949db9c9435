from rc_core.proto.v1 import site_pb2 as _site_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CardList(_message.Message):
    __slots__ = ["rows"]
    class Row(_message.Message):
        __slots__ = ["bytes", "card", "episodes", "frames", "hash"]
        BYTES_FIELD_NUMBER: _ClassVar[int]
        CARD_FIELD_NUMBER: _ClassVar[int]
        EPISODES_FIELD_NUMBER: _ClassVar[int]
        FRAMES_FIELD_NUMBER: _ClassVar[int]
        HASH_FIELD_NUMBER: _ClassVar[int]
        bytes: int
        card: _site_pb2.Card
        episodes: int
        frames: int
        hash: str
        def __init__(self, card: _Optional[_Union[_site_pb2.Card, _Mapping]] = ..., hash: _Optional[str] = ..., episodes: _Optional[int] = ..., frames: _Optional[int] = ..., bytes: _Optional[int] = ...) -> None: ...
    ROWS_FIELD_NUMBER: _ClassVar[int]
    rows: _containers.RepeatedCompositeFieldContainer[CardList.Row]
    def __init__(self, rows: _Optional[_Iterable[_Union[CardList.Row, _Mapping]]] = ...) -> None: ...

class FileBlock(_message.Message):
    __slots__ = ["data"]
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...

class ListCardsRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class Manifest(_message.Message):
    __slots__ = ["files"]
    class File(_message.Message):
        __slots__ = ["path", "sha256", "size"]
        PATH_FIELD_NUMBER: _ClassVar[int]
        SHA256_FIELD_NUMBER: _ClassVar[int]
        SIZE_FIELD_NUMBER: _ClassVar[int]
        path: str
        sha256: str
        size: int
        def __init__(self, path: _Optional[str] = ..., size: _Optional[int] = ..., sha256: _Optional[str] = ...) -> None: ...
    FILES_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedCompositeFieldContainer[Manifest.File]
    def __init__(self, files: _Optional[_Iterable[_Union[Manifest.File, _Mapping]]] = ...) -> None: ...

class ManifestRequest(_message.Message):
    __slots__ = ["hash"]
    HASH_FIELD_NUMBER: _ClassVar[int]
    hash: str
    def __init__(self, hash: _Optional[str] = ...) -> None: ...

class ReadFileRequest(_message.Message):
    __slots__ = ["hash", "offset", "path"]
    HASH_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    hash: str
    offset: int
    path: str
    def __init__(self, hash: _Optional[str] = ..., path: _Optional[str] = ..., offset: _Optional[int] = ...) -> None: ...
