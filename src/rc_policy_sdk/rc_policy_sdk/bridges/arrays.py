"""Writes and reads arrays in each protocol's encoding.

The protocols' own libraries trust the sender: one unpickles, and all believe a stated shape.
Here a reply is parsed as plain data, and only the actions in it ever become an array.
"""

import base64
import io
import math
import re
from collections.abc import Callable
from typing import Any

import msgpack
import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from rc_core.embodiment import Vector
from rc_core.errors import UserError

# Ten times the longest chunk for the largest robot.
MAX_REPLY_BYTES = 4 * 1024 * 1024
_NUMBERS = re.compile(r'[<>|=]?(f[248]|[iu][1248]|b1)')

Writer = Callable[[NDArray[Any]], dict[Any, Any]]


def write_openpi(array: NDArray[Any]) -> dict[Any, Any]:
    data = array.tobytes()
    return {b'__ndarray__': True, b'data': data, b'dtype': array.dtype.str, b'shape': array.shape}


def write_msgpack_numpy(array: NDArray[Any]) -> dict[Any, Any]:
    header = {b'nd': True, b'type': array.dtype.str, b'kind': b'', b'shape': array.shape}
    return header | {b'data': array.tobytes()}


def write_npy(array: NDArray[Any]) -> dict[Any, Any]:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return {'__ndarray_class__': True, 'as_npy': buffer.getvalue()}


def write_json_numpy(array: NDArray[Any]) -> dict[Any, Any]:
    data = base64.b64encode(array.tobytes()).decode()
    return {'__numpy__': data, 'dtype': array.dtype.str, 'shape': array.shape}


def pack(message: object, writer: Writer) -> bytes:
    return bytes(msgpack.packb(message, default=writer))


def unpack(message: bytes) -> Any:
    try:
        return msgpack.unpackb(message, strict_map_key=False)
    except (ValueError, TypeError):
        raise UserError(f'the reply is not msgpack: it begins {message[:40]!r}') from None


def read_array(value: Any) -> Vector:
    """Any of the four encodings, nested lists, or an array."""
    try:
        if not isinstance(value, dict):
            return np.asarray(value, dtype=np.float64)
        if b'__ndarray__' in value:
            return _from_bytes(value[b'data'], value[b'dtype'], value[b'shape'])
        if b'nd' in value:
            return _from_bytes(value[b'data'], value[b'type'], value[b'shape'])
        if '__ndarray_class__' in value:
            stream = io.BytesIO(value['as_npy'])
            npy.read_magic(stream)  # type: ignore[no-untyped-call]
            shape, fortran, dtype = npy.read_array_header_1_0(stream)  # type: ignore[no-untyped-call]
            if fortran:
                return _from_bytes(stream.read(), dtype.str, shape[::-1]).T
            return _from_bytes(stream.read(), dtype.str, shape)
        return _from_bytes(base64.b64decode(value['__numpy__']), value['dtype'], value['shape'])
    except UserError:
        raise
    except Exception as error:  # noqa: BLE001 - NumPy parses a header as Python, which fails any way
        raise UserError(f'the actions are not an array of numbers: {error!r:.200}') from None


def _from_bytes(data: bytes, dtype: object, shape: Any) -> Vector:
    if not isinstance(dtype, str) or not _NUMBERS.fullmatch(dtype):
        raise UserError(
            f'the actions are of type {dtype!r:.40}, not plain numbers; nothing is ever unpickled'
        )
    if len(shape) > 3 or not all(isinstance(side, int) and side >= 0 for side in shape):
        raise UserError(f'the actions have shape {shape!r:.80}')
    if math.prod(shape) * np.dtype(dtype).itemsize != len(data):
        raise UserError(f'the actions claim shape {tuple(shape)}, but have {len(data)} bytes')
    return np.frombuffer(data, dtype).reshape(shape).astype(np.float64)
