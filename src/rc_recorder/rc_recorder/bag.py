"""Writes MCAP files as `ros2 bag` does: CDR messages, each type with its whole definition."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

from mcap.reader import NonSeekingReader
from mcap.records import Channel, Message, Schema
from mcap.writer import Writer

from rc_runtime.recordings import METADATA

_NESTED_TYPE = re.compile(r'^\s*(?:(\w+)/)?([A-Z]\w*)(?:\[.*?\])?\s', re.MULTILINE)
# Whoever seeks reads a whole chunk.
_CHUNK_BYTES = 512 * 1024


@cache
def schema_of(kind: type) -> Schema:
    package = kind.__module__.partition('.')[0]
    texts: dict[str, str] = {}

    def gather(package: str, name: str) -> None:
        text = _definition(package, name)
        texts[f'{package}/{name}'] = text
        for other, nested in _NESTED_TYPE.findall(text):
            gather(other or package, nested)

    gather(package, kind.__name__)
    (_, own), *nested = texts.items()
    whole = own + ''.join(f'\n{"=" * 80}\nMSG: {name}\n{text}' for name, text in nested)
    name = f'{package}/msg/{kind.__name__}'
    return Schema(id=0, name=name, encoding='ros2msg', data=whole.encode())


def _definition(package: str, name: str) -> str:
    """From the prefix that holds the package's Python code: ROS's wheels set no ament index."""
    folders = Path(import_module(package).__path__[0]).parents
    files = (folder / 'share' / package / 'msg' / f'{name}.msg' for folder in folders)
    return next(filter(Path.is_file, files)).read_text()


class Bag:
    """Writes one MCAP file."""

    def __init__(self, path: Path, metadata: Mapping[str, str]) -> None:
        self._file = path.open('wb')
        self._writer = Writer(self._file, chunk_size=_CHUNK_BYTES)
        self._writer.start(profile='ros2', library='robocolosseum-ros')
        self._writer.add_metadata(METADATA, dict(metadata))
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}

    def write(self, schema: Schema, topic: str, nanoseconds: int, message: bytes) -> None:
        writer = self._writer
        if schema.name not in self._schemas:
            number = writer.register_schema(schema.name, schema.encoding, schema.data)
            self._schemas[schema.name] = number
        if topic not in self._channels:
            self._channels[topic] = writer.register_channel(
                topic, 'cdr', self._schemas[schema.name], {'offered_qos_profiles': ''}
            )
        writer.add_message(self._channels[topic], nanoseconds, message, nanoseconds)

    def flush(self) -> None:
        """From here on it outlasts this process, though not yet a power cut."""
        self._writer.flush()

    def close(self) -> None:
        with self._file:
            self._writer.finish()


def surviving_metadata(part: Path) -> dict[str, str] | None:
    with part.open('rb') as file, suppress(Exception):
        return next(NonSeekingReader(file).iter_metadata()).metadata
    return None


def surviving_messages(part: Path) -> Iterator[tuple[Schema | None, Channel, Message]]:
    """Up to where the file was cut off. A power cut may also leave zeros or garbage there."""
    with part.open('rb') as file:
        reader = NonSeekingReader(file, validate_crcs=True)
        try:
            yield from reader.iter_messages(log_time_order=False)
        except OSError:
            raise  # the rest may be readable another time
        except Exception:  # noqa: BLE001 - a torn record fails in many ways
            return
