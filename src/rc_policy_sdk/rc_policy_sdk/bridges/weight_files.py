"""Finds a checkpoint's safetensors files and checks that they are whole, without PyTorch."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from rc_core.embodiment import Vector
from rc_core.errors import UserError

WHOLE_MODEL = 'model.safetensors'
SHARD_INDEX = 'model.safetensors.index.json'

_LFS_POINTER = b'version https://git-lfs'
_LENGTH_BYTES = 8
_MAX_HEADER_BYTES = 100_000_000  # the format's own limit
_FLOATS = {'F16': '<f2', 'F32': '<f4', 'F64': '<f8'}


def weight_files(folder: Path) -> list[Path]:
    """Returns a model's one file or all of its shards, each checked."""
    if os.path.lexists(folder / WHOLE_MODEL):
        read_header(folder / WHOLE_MODEL)
        return [folder / WHOLE_MODEL]
    if (folder / SHARD_INDEX).is_file():
        return _shards(folder)
    if any(folder.glob('model-*-of-*.safetensors')):
        raise UserError(f'{folder} has shards, but no {SHARD_INDEX}: copy the checkpoint again')
    if (folder / 'pytorch_model_fsdp_0').is_dir():
        raise UserError(f'{folder} is a distributed checkpoint: run lerobot-convert-dcp on it')
    if any(file.suffix in ('.bin', '.pt', '.pth', '.ckpt') for file in folder.iterdir()):
        raise UserError(f'{folder}: no {WHOLE_MODEL}. Pickled weights are never loaded')
    raise UserError(f'{folder}: no {WHOLE_MODEL}, so it is not a whole LeRobot checkpoint')


def read_header(file: Path) -> dict[str, Any]:
    """Returns the place of each tensor, as bytes from the start of a file that holds them all."""
    try:
        size = file.stat().st_size
        with file.open('rb') as stream:
            _refuse_a_pointer(file, stream.read(len(_LFS_POINTER)))
            stream.seek(0)
            length = int.from_bytes(stream.read(_LENGTH_BYTES), 'little')
            start = _LENGTH_BYTES + length
            if length > _MAX_HEADER_BYTES:
                raise UserError(f'{file} is not a safetensors file')
            _check_size(file, size, start, at_least=True)
            text = stream.read(length)
    except FileNotFoundError:
        raise UserError(f'{file} is missing: copy the checkpoint again') from None
    except OSError as error:
        raise UserError(f'cannot read {file}: {error.strerror}') from None
    try:
        tensors = {
            name: tensor | {'data_offsets': [start + offset for offset in tensor['data_offsets']]}
            for name, tensor in json.loads(text).items()
            if name != '__metadata__'
        }
        end = max((tensor['data_offsets'][1] for tensor in tensors.values()), default=start)
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise UserError(f'{file} is damaged: its list of tensors cannot be read') from None
    _check_size(file, size, end)
    return tensors


def read_vector(file: Path, name: str) -> Vector | None:
    """Returns a small tensor of floats, flat, or None if the file has none of that name."""
    tensor = read_header(file).get(name)
    if not tensor or tensor.get('dtype') not in _FLOATS:
        return None
    start, end = tensor['data_offsets']
    kind = np.dtype(_FLOATS[tensor['dtype']])
    return np.fromfile(file, kind, (end - start) // kind.itemsize, offset=start).astype(np.float64)


def read_json(file: Path) -> Any:
    try:
        text = file.read_bytes()
    except OSError as error:
        raise UserError(f'cannot read {file}: {error.strerror}') from None
    _refuse_a_pointer(file, text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f'{file} is not valid JSON: {error}') from None


def file_within(folder: Path, name: str) -> Path:
    """Returns the file that a checkpoint's own JSON names."""
    if Path(name).is_absolute() or '..' in Path(name).parts:
        raise UserError(f'{folder} names a file outside itself: {name}')
    return folder / name


def _shards(folder: Path) -> list[Path]:
    index = read_json(folder / SHARD_INDEX)
    places = index.get('weight_map') if isinstance(index, dict) else None
    if not (isinstance(places, dict) and places):
        raise UserError(f'{folder / SHARD_INDEX} is damaged: it lists no tensors')
    files = {name: file_within(folder, name) for name in sorted(set(map(str, places.values())))}
    headers = {name: read_header(file) for name, file in files.items()}
    for tensor, name in places.items():
        if tensor not in headers[str(name)]:
            raise UserError(f'{files[str(name)]} lacks {tensor}, which {SHARD_INDEX} places there')
    return list(files.values())


def _refuse_a_pointer(file: Path, start: bytes) -> None:
    if start.startswith(_LFS_POINTER):
        raise UserError(
            f'{file} is only a Git LFS pointer. Run `git lfs pull` in its folder, '
            'or fetch the model with `hf download REPO --local-dir DIR`'
        )


def _check_size(file: Path, size: int, expected: int, at_least: bool = False) -> None:
    if size < expected:
        raise UserError(
            f'{file} is cut short: it has {size:,} bytes of {"at least " * at_least}{expected:,}. '
            'Copy the checkpoint again, once training has finished writing it'
        )
    if size > expected and not at_least:
        raise UserError(f'{file} is damaged: it has {size:,} bytes, and should have {expected:,}')
