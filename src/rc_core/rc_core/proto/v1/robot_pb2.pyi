from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Camera(_message.Message):
    __slots__ = ["height", "name", "width"]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    height: int
    name: str
    width: int
    def __init__(self, name: _Optional[str] = ..., width: _Optional[int] = ..., height: _Optional[int] = ...) -> None: ...

class Chunk(_message.Message):
    __slots__ = ["call", "done", "mode", "out_of_reach", "overlap", "values"]
    class Mode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    CALL_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    MODE_POSE: Chunk.Mode
    MODE_POSE_STEP: Chunk.Mode
    MODE_POSITION: Chunk.Mode
    MODE_STEP: Chunk.Mode
    OUT_OF_REACH_FIELD_NUMBER: _ClassVar[int]
    OVERLAP_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    call: int
    done: bool
    mode: Chunk.Mode
    out_of_reach: _containers.RepeatedScalarFieldContainer[bool]
    overlap: bool
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, call: _Optional[int] = ..., mode: _Optional[_Union[Chunk.Mode, str]] = ..., values: _Optional[_Iterable[float]] = ..., done: bool = ..., overlap: bool = ..., out_of_reach: _Optional[_Iterable[bool]] = ...) -> None: ...

class Hand(_message.Message):
    __slots__ = ["base", "home", "joints", "name"]
    BASE_FIELD_NUMBER: _ClassVar[int]
    HOME_FIELD_NUMBER: _ClassVar[int]
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    base: _containers.RepeatedScalarFieldContainer[float]
    home: _containers.RepeatedScalarFieldContainer[float]
    joints: _containers.RepeatedScalarFieldContainer[str]
    name: str
    def __init__(self, name: _Optional[str] = ..., joints: _Optional[_Iterable[str]] = ..., home: _Optional[_Iterable[float]] = ..., base: _Optional[_Iterable[float]] = ...) -> None: ...

class Image(_message.Message):
    __slots__ = ["camera", "jpeg"]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    JPEG_FIELD_NUMBER: _ClassVar[int]
    camera: str
    jpeg: bytes
    def __init__(self, camera: _Optional[str] = ..., jpeg: _Optional[bytes] = ...) -> None: ...

class ImageSize(_message.Message):
    __slots__ = ["height", "width"]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    height: int
    width: int
    def __init__(self, height: _Optional[int] = ..., width: _Optional[int] = ...) -> None: ...

class Joint(_message.Message):
    __slots__ = ["calibrated_lower", "calibrated_upper", "home", "kind", "lower", "max_acceleration", "max_speed", "name", "upper"]
    CALIBRATED_LOWER_FIELD_NUMBER: _ClassVar[int]
    CALIBRATED_UPPER_FIELD_NUMBER: _ClassVar[int]
    HOME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    MAX_ACCELERATION_FIELD_NUMBER: _ClassVar[int]
    MAX_SPEED_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    calibrated_lower: float
    calibrated_upper: float
    home: float
    kind: str
    lower: float
    max_acceleration: float
    max_speed: float
    name: str
    upper: float
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[str] = ..., lower: _Optional[float] = ..., upper: _Optional[float] = ..., home: _Optional[float] = ..., calibrated_lower: _Optional[float] = ..., calibrated_upper: _Optional[float] = ..., max_speed: _Optional[float] = ..., max_acceleration: _Optional[float] = ...) -> None: ...

class Observation(_message.Message):
    __slots__ = ["call", "delay", "images", "poses", "positions", "step"]
    CALL_FIELD_NUMBER: _ClassVar[int]
    DELAY_FIELD_NUMBER: _ClassVar[int]
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    POSES_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    call: int
    delay: int
    images: _containers.RepeatedCompositeFieldContainer[Image]
    poses: _containers.RepeatedScalarFieldContainer[float]
    positions: _containers.RepeatedScalarFieldContainer[float]
    step: int
    def __init__(self, call: _Optional[int] = ..., step: _Optional[int] = ..., positions: _Optional[_Iterable[float]] = ..., images: _Optional[_Iterable[_Union[Image, _Mapping]]] = ..., poses: _Optional[_Iterable[float]] = ..., delay: _Optional[int] = ...) -> None: ...

class Robot(_message.Message):
    __slots__ = ["cameras", "control_rate", "embodiment", "hands", "joints"]
    CAMERAS_FIELD_NUMBER: _ClassVar[int]
    CONTROL_RATE_FIELD_NUMBER: _ClassVar[int]
    EMBODIMENT_FIELD_NUMBER: _ClassVar[int]
    HANDS_FIELD_NUMBER: _ClassVar[int]
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    cameras: _containers.RepeatedCompositeFieldContainer[Camera]
    control_rate: float
    embodiment: str
    hands: _containers.RepeatedCompositeFieldContainer[Hand]
    joints: _containers.RepeatedCompositeFieldContainer[Joint]
    def __init__(self, embodiment: _Optional[str] = ..., control_rate: _Optional[float] = ..., joints: _Optional[_Iterable[_Union[Joint, _Mapping]]] = ..., cameras: _Optional[_Iterable[_Union[Camera, _Mapping]]] = ..., hands: _Optional[_Iterable[_Union[Hand, _Mapping]]] = ...) -> None: ...
