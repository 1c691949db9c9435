"""Reads a lab's list of open-track tasks, from a YAML file or from lines of text."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from rc_core.cards import MAX_CONDITIONS, Wording, as_seconds
from rc_core.errors import UserError
from rc_core.models import Model, Number, parse
from rc_core.records import MAX_TIMEOUT, Task
from rc_core.yaml_files import MAX_FILE_BYTES, load_yaml, names_a_yaml_file

MAX_TASKS = 200
DEFAULT_DIFFICULTY = 5

_Seconds = Annotated[Number, Field(ge=1, le=MAX_TIMEOUT), BeforeValidator(as_seconds)]


class _Listed(Model):
    """Validates one task as people write it."""

    instruction: Wording
    difficulty: Annotated[Number, Field(ge=1, le=10, multiple_of=1)] = DEFAULT_DIFFICULTY
    conditions: Annotated[tuple[Wording, ...], Field(max_length=MAX_CONDITIONS)] = ()
    timeout: _Seconds | None = None

    @field_validator('conditions', mode='before')
    @classmethod
    def _check_listed(cls, conditions: object) -> object:
        if isinstance(conditions, str | dict):
            raise ValueError('expected a list: start each item on a new line with "- "')
        return conditions or ()


def read_tasks(path: Path) -> tuple[Task, ...]:
    """Read a YAML list of tasks, or a .txt file with an instruction on each line."""
    try:
        items = _read_items(path)
    except UserError as error:
        raise UserError(f'{path}: {error}') from None
    if not 1 <= len(items) <= MAX_TASKS:
        raise UserError(f'{path}: list from 1 to {MAX_TASKS} tasks, not {len(items)}')
    tasks, numbers = [], dict[str, int]()
    for number, item in enumerate(items, 1):
        fields = item if isinstance(item, dict) else {'instruction': item}
        listed = parse(_Listed, fields, f'{path}: task {number}')
        first = numbers.setdefault(listed.instruction.casefold(), number)
        if first != number:
            raise UserError(f'{path}: tasks {first} and {number} have the same instruction')
        tasks.append(Task(**listed.model_dump(exclude_none=True)))
    return tuple(tasks)


def _read_items(path: Path) -> list[object]:
    if path.suffix.lower() == '.txt':
        return [line for line in map(str.strip, _read_lines(path)) if line and line[0] != '#']
    if not names_a_yaml_file(path):
        raise UserError('a list of tasks is a .yaml file, or a .txt file with one on each line')
    data = load_yaml(path)
    if isinstance(data, dict) and list(data) == ['tasks']:
        data = data['tasks']
    if not isinstance(data, list):
        raise UserError('expected a list: start each task on a new line with "- "')
    return data


def _read_lines(path: Path) -> list[str]:
    try:
        with path.open('rb') as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise UserError(f'larger than the limit of {MAX_FILE_BYTES // 1024} kB')
        return content.decode('utf-8-sig').splitlines()
    except OSError as error:
        raise UserError(error.strerror) from None
    except UnicodeDecodeError:
        raise UserError('this is not UTF-8: save the file as UTF-8 text') from None
