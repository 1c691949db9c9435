"""Validated, frozen types, and how they are read from users' YAML files."""

import difflib
import re
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationError,
    model_validator,
)

from rc_core.errors import UserError

MAX_FILE_BYTES = 256 * 1024


def _check_identifier(name: str) -> str:
    if not re.fullmatch(r'[a-z][a-z0-9]*(_[a-z0-9]+)*', name):
        raise ValueError(
            f'use lower-case letters, digits and single underscores, from a letter on, not {name!r}'
        )
    return name


def _refuse_yes_and_no(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError('expected a number, not yes or no')
    return value


# Safe as a ROS name, a file name and a column header.
Identifier = Annotated[str, StringConstraints(max_length=64), AfterValidator(_check_identifier)]
Number = Annotated[float, BeforeValidator(_refuse_yes_and_no)]
Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is unknown, and give the nearest right one, or else all of them."""
    choices = list(known)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    hint = f'did you mean {nearest[0]!r}?' if nearest else f'choose from {", ".join(choices)}'
    return f'unknown {kind} {name!r}: {hint}'


class Model(BaseModel):
    """Reads from mappings, and from ROS and protobuf messages with the same field names."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, from_attributes=True)

    @model_validator(mode='before')
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            for key in data:
                if key not in cls.model_fields:
                    raise ValueError(unknown('key', str(key), cls.model_fields))
        return data


M = TypeVar('M', bound=Model)


def parse(model: type[M], data: object, source: str = '') -> M:
    """Validate `data`, or raise a UserError that names each wrong field."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            place = '.'.join(str(part) for part in problem['loc'])
            text = problem['msg'].removeprefix('Value error, ')
            problems.append(f'{place}: {text}' if place else text)
        raise UserError(': '.join(filter(None, [source, '; '.join(problems)]))) from None


class _Loader(yaml.SafeLoader):
    """PyYAML lets the last of two equal keys win, which could silently undo a limit."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = [key for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        seen = set()
        for key in keys:
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f'{key.value!r} is set twice', key.start_mark
                )
            seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_integer(self, node: yaml.ScalarNode) -> int:
        """YAML 1.1 would read 025 as octal."""
        decimal = node.value.lstrip('+-').isdigit()
        return int(node.value) if decimal else self.construct_yaml_int(node)


_Loader.add_constructor('tag:yaml.org,2002:int', _Loader.construct_integer)


def read_yaml(model: type[M], path: Path) -> M:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f'{path}: larger than the limit of {MAX_FILE_BYTES // 1024} kB')
        with path.open('rb') as stream:
            data = yaml.load(stream, _Loader)
    except OSError as error:
        raise UserError(f'{path}: {error.strerror}') from None
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f'{path}: not valid YAML: {" ".join(str(error).split())}') from None
    except RecursionError:
        raise UserError(f'{path}: nested too deeply') from None
    if not isinstance(data, dict):
        raise UserError(f'{path}: expected lines of the form "key: value"')
    return parse(model, data, str(path))
