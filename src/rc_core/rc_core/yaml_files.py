"""Reads users' YAML files, within limits that no alias or merge can get round."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from rc_core.errors import UserError

MAX_FILE_BYTES = 256 * 1024
# These three count what an alias or a merge stands for, each time that it is used.
MAX_VALUES = 50_000
MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 50

_MAX_DIGITS = 100

if TYPE_CHECKING or not yaml.__with_libyaml__:
    from yaml import SafeLoader
else:
    # Ten times as fast, for a RoboArena dump's thousands of files.
    from yaml import CSafeLoader as SafeLoader


def names_a_yaml_file(name_or_path: str | Path) -> bool:
    return str(name_or_path).lower().endswith(('.yaml', '.yml'))


def load_yaml(path: Path) -> object:
    """Return a file's plain data, or raise a UserError that gives the cause but not the path."""
    try:
        with path.open('rb') as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UserError(error.strerror) from None
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f'larger than the limit of {MAX_FILE_BYTES // 1024} kB')
    try:
        _check_events(yaml.parse(content, _Loader))
        return yaml.load(content, _Loader)
    except yaml.reader.ReaderError as error:
        line = content.count(b'\n', 0, error.position) + 1
        raise UserError(
            f'line {line} has a control character, or is not UTF-8: save the file as UTF-8 text'
        ) from None
    except yaml.MarkedYAMLError as error:
        raise UserError(f'not valid YAML: {_describe(error)}{_invisible_cause(content)}') from None


def _describe(error: yaml.MarkedYAMLError) -> str:
    """Say what is wrong and where, without quoting the file, which may hold a secret."""
    parts = []
    for text, mark in ((error.context, error.context_mark), (error.problem, error.problem_mark)):
        if text and mark:
            parts.append(f'{text} (line {mark.line + 1}, column {mark.column + 1})')
        elif text:
            parts.append(text)
    return ', '.join(parts)


def _invisible_cause(content: bytes) -> str:
    """Point out a character that looks like a space, but is none to YAML."""
    for number, line in enumerate(content.splitlines(), 1):
        if line.lstrip(b' ').startswith(b'\t'):
            return f'. Line {number} is indented with a tab: use spaces'
        if '\N{NO-BREAK SPACE}'.encode() in line:
            return f'. Line {number} has a no-break space: type a plain one'
    return ''


class _Loader(SafeLoader):
    """Builds plain data, and names the place of a value that cannot be built."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
            kind = node.tag.rpartition(':')[2]
            raise _invalid(f'this is not a valid {kind}', node.start_mark) from None

    def construct_integer(self, node: yaml.ScalarNode) -> int:
        """Read 025 as 25, which YAML 1.1 would take for octal."""
        if len(node.value) > _MAX_DIGITS:
            raise OverflowError
        is_decimal = node.value.lstrip('+-').isdigit()
        return int(node.value) if is_decimal else self.construct_yaml_int(node)


_Loader.add_constructor('tag:yaml.org,2002:int', _Loader.construct_integer)


@dataclass
class _Extent:
    """Measures one value, with every alias inside it written out."""

    values: int = 1
    characters: int = 0
    depth: int = 0


@dataclass
class _Collection:
    """Measures a list or a mapping while its items are read."""

    anchor: str | None
    is_mapping: bool
    extent: _Extent = field(default_factory=lambda: _Extent(depth=1))
    items: int = 0
    keys: set[str] = field(default_factory=set)

    def add(self, item: _Extent, event: yaml.Event) -> None:
        is_key = self.is_mapping and self.items % 2 == 0
        if is_key and isinstance(event, yaml.ScalarEvent):
            # PyYAML lets the last of two equal keys win, which could silently undo a limit.
            if event.value in self.keys:
                raise _invalid(f'{event.value[:60]!r} is set twice', event.start_mark)
            self.keys.add(event.value)
        self.items += 1
        self.extent.values += item.values
        self.extent.characters += item.characters
        self.extent.depth = max(self.extent.depth, item.depth + 1)
        _check_limits(self.extent)


def _check_events(events: Iterable[yaml.Event]) -> None:
    """Refuse a repeated key, or a document past the limits, before anything is built from it."""
    anchored: dict[str | None, _Extent] = {}
    unfinished: list[_Collection] = []
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            unfinished.append(_Collection(event.anchor, isinstance(event, yaml.MappingStartEvent)))
            _check_limits(_Extent(depth=len(unfinished)))
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            finished = unfinished.pop()
            extent = anchored[finished.anchor] = finished.extent
        elif isinstance(event, yaml.ScalarEvent):
            extent = anchored[event.anchor] = _Extent(characters=len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                problem = f'the alias *{event.anchor} must come after the whole value that it names'
                raise _invalid(problem, event.start_mark)
            extent = anchored[event.anchor]
        else:
            continue
        if unfinished:
            unfinished[-1].add(extent, event)


def _check_limits(extent: _Extent) -> None:
    if extent.depth > MAX_DEPTH:
        raise UserError(f'nested too deeply: the limit is {MAX_DEPTH} levels')
    if extent.values > MAX_VALUES or extent.characters > MAX_CHARACTERS:
        raise UserError(
            f'larger than the limit of {MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters, '
            'once its aliases and merges are written out'
        )


def _invalid(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
