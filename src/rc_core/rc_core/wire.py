"""Defines the limits, keepalive and encodings that all three ends of the gRPC contract share."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import simplejpeg

from rc_core.backend import Frame
from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.poses import Hand, PoseLayout
from rc_core.proto.v1 import robot_pb2, site_pb2
from rc_core.records import (
    Attempt,
    Closure,
    PreferenceChange,
    Report,
    Retraction,
    Score,
    Strike,
    UnsafeMark,
)

# The version of site.proto. A site or an arena that states none speaks version 1.
SITE_PROTOCOL = 2

DEFAULT_ARENA = '127.0.0.1:17710'
MAX_CHUNK_STEPS = 800
MAX_CONNECTIONS = 10_000
MAX_HOLDINGS = 1000
MAX_IMAGE_SIDE = 4096
MAX_MESSAGE_BYTES = 16 * 1024 * 1024
MAX_NOTE_CHARACTERS = 20_000
MAX_STREAMS_OF_A_CONNECTION = 1024
JPEG_QUALITY = 95
OVERLAP_MARK = 'overlap'
POSE_MODES = (robot_pb2.Chunk.MODE_POSE, robot_pb2.Chunk.MODE_POSE_STEP)
WARM_UP_CALLS = 2
WARM_UP_DELAY = 1  # steps; with a tail, so that a model compiles that path too
WARM_UP_INSTRUCTION = 'do nothing'

_LARGEST_JPEG_SCALE = 8
# By their fields in a TrialReport.
_REPORTS: dict[str, type[Report]] = {
    'attempt': Attempt,
    'mark': UnsafeMark,
    'score': Score,
    'closure': Closure,
    'retraction': Retraction,
    'preference_change': PreferenceChange,
    'strike': Strike,
}

# gRPC's core answers pings from its own threads, so a peer that blocks in Python stays connected.
_COMMON_OPTIONS = (
    ('grpc.max_receive_message_length', MAX_MESSAGE_BYTES),
    ('grpc.keepalive_time_ms', 10_000),
    ('grpc.keepalive_timeout_ms', 20_000),
    ('grpc.http2.ping_timeout_ms', 20_000),  # or recent gRPC waits a minute, despite the above
    ('grpc.keepalive_permit_without_calls', 1),
    ('grpc.http2.max_pings_without_data', 0),
)
CLIENT_OPTIONS = (
    *_COMMON_OPTIONS,
    # gRPC would send even loopback through $https_proxy, so `open_channel` decides.
    ('grpc.enable_http_proxy', 0),
    ('grpc.initial_reconnect_backoff_ms', 250),
    ('grpc.max_reconnect_backoff_ms', 2_000),
)
SERVER_OPTIONS = (
    *_COMMON_OPTIONS,
    ('grpc.http2.min_ping_interval_without_data_ms', 5_000),
    # Bounds on what a caller without a token can make the arena hold.
    ('grpc.max_allowed_incoming_connections', MAX_CONNECTIONS),
    ('grpc.max_concurrent_streams', MAX_STREAMS_OF_A_CONNECTION),
    ('grpc.server_handshake_timeout_ms', 20_000),
    ('grpc.max_connection_idle_ms', 300_000),
    # By default a second arena could bind the same port, and take half of the connections.
    ('grpc.so_reuseport', 0),
)


def require_same_protocol(*, site: int, arena: int) -> None:
    """Raise a UserError that says which end to upgrade, unless both speak one site.proto."""
    if site != arena:
        older, newer = ('site', 'arena') if site < arena else ('arena', 'site')
        raise UserError(
            f'the {older} runs an older robocolosseum-ros than the {newer} (protocol '
            f'{min(site, arena) or 1}, not {max(site, arena)}): upgrade the {older}. '
            "Results wait in the site's journal until then"
        )


def report_message(report: Report, reports_before: int = 0) -> site_pb2.TrialReport:
    field = next(field for field, kind in _REPORTS.items() if isinstance(report, kind))
    body = {field: report.model_dump(mode='json')}
    return site_pb2.TrialReport(reports_before=reports_before, **body)


def read_report(message: site_pb2.TrialReport) -> Report:
    field = message.WhichOneof('body')
    if field is None:
        raise UserError(f'a report must hold one of these: {", ".join(_REPORTS)}')
    return parse(_REPORTS[field], getattr(message, field))


def reduction(height: int, width: int, needed: tuple[int, int]) -> int:
    """What a frame's sides may be divided by, for the (height, width) needed. Zeros need all."""
    factor = 1
    while all(needed) and height % 2 == width % 2 == 0:
        height, width = height // 2, width // 2
        if height < needed[0] or width < needed[1]:
            break
        factor *= 2
    return factor


def encode_frame(frame: Frame, *, reduced: bool = False) -> bytes:
    """JPEG usually halves the colours' resolution, which a `reduced` frame cannot spare."""
    subsampling = '444' if reduced else '420'
    pixels = np.ascontiguousarray(frame)
    return bytes(simplejpeg.encode_jpeg(pixels, JPEG_QUALITY, colorsubsampling=subsampling))


def decode_frame(jpeg: bytes, needed: tuple[int, int] = (0, 0)) -> Frame:
    """Reduced as far as `needed` allows, so its size is the same whatever a site did first."""
    height, width, *_ = simplejpeg.decode_jpeg_header(jpeg)
    if max(height, width) > MAX_IMAGE_SIDE:
        raise ValueError(f'an image has a side of over {MAX_IMAGE_SIDE} pixels')
    factor = reduction(height, width, needed)
    scale = min(factor, _LARGEST_JPEG_SCALE)
    frame: Frame = simplejpeg.decode_jpeg(
        jpeg, min_height=height // scale, min_width=width // scale
    )
    if (rest := factor // scale) > 1:
        blocks = frame.reshape(height // factor, rest, width // factor, rest, 3)
        frame = blocks.mean(axis=(1, 3)).round().astype(np.uint8)
    return frame


def warm_up_frame(height: int, width: int) -> Frame:
    """Not a flat colour, on which a policy that normalises its images would divide by zero."""
    row = np.linspace(64, 192, width).astype(np.uint8)
    return np.tile(row[:, None], (height, 1, 3))


def robot_message(embodiment: Embodiment, sizes: Mapping[str, tuple[int, ...]]) -> robot_pb2.Robot:
    """`sizes` has the shape of each camera's frames."""
    fields = {field.name for field in robot_pb2.Joint.DESCRIPTOR.fields}
    return robot_pb2.Robot(
        embodiment=embodiment.name,
        control_rate=embodiment.control_rate,
        joints=[
            joint.model_dump(include=fields)
            | {'max_speed': min(joint.max_speed, joint.max_step * embodiment.control_rate)}
            for joint in embodiment.joints
        ],
        cameras=[
            robot_pb2.Camera(name=name, height=height, width=width)
            for name, (height, width, *_) in sizes.items()
        ],
    )


def hand_messages(hands: Sequence[Hand], poses_at_home: Vector) -> list[robot_pb2.Hand]:
    return [
        robot_pb2.Hand(name=hand.name, joints=hand.joints, home=home, base=hand.base)
        for hand, home in zip(hands, poses_at_home.tolist(), strict=True)
    ]


def read_hands(hands: Iterable[robot_pb2.Hand]) -> tuple[Hand, ...]:
    return tuple(
        Hand(hand.name, tuple(hand.joints), tuple(hand.base), tuple(hand.home)) for hand in hands
    )


def pose_layout(robot: robot_pb2.Robot) -> PoseLayout:
    return PoseLayout([joint.name for joint in robot.joints], read_hands(robot.hands))


def row_width(chunk: robot_pb2.Chunk, joints: int, layout: PoseLayout) -> int:
    return layout.width if chunk.mode in POSE_MODES else joints


def marked_revision(revision: str, overlap: bool) -> str:
    """End an overlapping policy's revision with the mark that keeps its results apart."""
    if not overlap:
        return revision
    parts = [part for part in revision.split('+') if part not in ('', OVERLAP_MARK)]
    return '+'.join([*parts, OVERLAP_MARK])


def policy_label(name: str, revision: str) -> str:
    return f'{name}@{revision}' if revision else name
