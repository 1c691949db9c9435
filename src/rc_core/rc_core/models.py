"""Defines validated, frozen types, and reads them from users' YAML files."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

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
from rc_core.yaml_files import load_yaml

_MOST_PROBLEMS = 20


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
    """Validates a mapping, or a ROS or protobuf message with the same field names."""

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
        for problem in error.errors()[:_MOST_PROBLEMS]:
            place = '.'.join(str(part) for part in problem['loc'])
            text = problem['msg'].removeprefix('Value error, ')
            problems.append(f'{place}: {text}' if place else text)
        if error.error_count() > _MOST_PROBLEMS:
            problems.append(f'and {error.error_count() - _MOST_PROBLEMS} more')
        message = '; '.join(problems)
        raise UserError(f'{source}: {message}' if source else message) from None


def read_yaml(model: type[M], path: Path) -> M:
    """Read and validate a YAML file, or raise a UserError that starts with its path."""
    try:
        data = load_yaml(path)
    except UserError as error:
        raise UserError(f'{path}: {error}') from None
    if not isinstance(data, dict):
        raise UserError(f'{path}: expected lines of the form "key: value"')
    return parse(model, data, str(path))
