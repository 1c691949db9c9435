"""What all three ends of the gRPC contract agree on: limits, keepalive and image encoding."""

import io

import numpy as np
from PIL import Image

from rc_core.backend import Frame

DEFAULT_ARENA = '127.0.0.1:17710'
MAX_CHUNK_STEPS = 800
MAX_MESSAGE_BYTES = 16 * 1024 * 1024
JPEG_QUALITY = 95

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
    # An arena is on loopback, which gRPC would send through $https_proxy like any other host.
    ('grpc.enable_http_proxy', 0),
    ('grpc.initial_reconnect_backoff_ms', 250),
    ('grpc.max_reconnect_backoff_ms', 2_000),
)
SERVER_OPTIONS = (
    *_COMMON_OPTIONS,
    ('grpc.http2.min_ping_interval_without_data_ms', 5_000),
    # By default a second arena could bind the same port, and take half of the connections.
    ('grpc.so_reuseport', 0),
)


def encode_frame(frame: Frame) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(frame).save(buffer, 'JPEG', quality=JPEG_QUALITY)
    return buffer.getvalue()


def decode_frame(jpeg: bytes) -> Frame:
    return np.array(Image.open(io.BytesIO(jpeg), formats=['JPEG']).convert('RGB'))
