"""Defines and loads task cards, the fixed tasks of the fine-tune track."""

import hashlib
import json
import re
import unicodedata
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from rc_core.embodiment import load_embodiment, shipped_embodiments
from rc_core.errors import UserError
from rc_core.models import Identifier, Line, Number, read_yaml, unknown
from rc_core.start_pose import WithStartPose, full_pose
from rc_core.yaml_files import names_a_yaml_file

MAX_CONDITIONS = 10
MAX_TIMEOUT_SECONDS = 1800

_SHIPPED = Path(__file__).with_name('task_cards')
_INVISIBLE = dict.fromkeys(map(ord, '\u00ad\u200b\u2060\ufeff'))
_DURATION = re.compile(r'(\d+(?:\.\d+|,\d\d?)?) ?(?:s|secs?|seconds?|(mins?|minutes?))?')


def _tidy(value: object) -> str:
    """Give text that reads the same one spelling, so that no editor changes a version."""
    if value is None:
        raise ValueError('it is empty; text that starts with # needs quotes')
    if isinstance(value, dict) and len(value) == 1:
        # YAML takes "- Cube: red" for a key and its value.
        ((key, rest),) = value.items()
        if isinstance(key, str) and isinstance(rest, str):
            value = f'{key}: {rest}'
    if not isinstance(value, str):
        kinds = {bool: 'yes or no', dict: 'a key and its value', list: 'a list'}
        kind = kinds.get(type(value), 'a number or a date')
        raise ValueError(f'expected text, but this reads as {kind}: put it on one line, in quotes')
    text = ' '.join(unicodedata.normalize('NFC', value.translate(_INVISIBLE)).split())
    if any(unicodedata.category(character) in ('Cc', 'Cs') for character in text):
        raise ValueError('it holds a control character')
    return text


def _as_list(value: object) -> object:
    if isinstance(value, str) and len(value.strip().splitlines()) == 1:
        return [value]
    if value is None or isinstance(value, str | int | float | dict | set):
        raise ValueError('expected a list: start each item on a new line with "- "')
    return value


def as_seconds(value: object) -> object:
    """Read a time as people type it. What is not text is left for the caller to check."""
    if not isinstance(value, str):
        return value
    found = _DURATION.fullmatch(_tidy(value).lower())
    if not found:
        raise ValueError(f'expected a time such as 25, 25 s or 1.5 min, not {value[:40]!r}')
    amount = float(found[1].replace(',', '.'))
    in_minutes = found[2] is not None
    return round(amount * 60 if in_minutes else amount, 6)


Wording = Annotated[Line, BeforeValidator(_tidy)]
Lines = Annotated[
    tuple[Wording, ...], Field(min_length=1, max_length=20), BeforeValidator(_as_list)
]


class Card(WithStartPose):
    """Describes one fixed task: its scene, its instruction and how it is scored."""

    name: Identifier
    embodiment: Identifier
    instruction: Wording
    objects: Lines
    setup: Lines
    success: Lines
    timeout: Annotated[  # seconds of motion
        Number, Field(ge=1, le=MAX_TIMEOUT_SECONDS), BeforeValidator(as_seconds)
    ]
    conditions: Annotated[tuple[Wording, ...], Field(min_length=1, max_length=MAX_CONDITIONS)]
    site: Wording  # the kind of place in which it is run

    @field_validator('conditions', mode='before')
    @classmethod
    def _check_listed(cls, conditions: object) -> object:
        """Refuse lines without dashes, which YAML would join into a single condition."""
        return _as_list(None if isinstance(conditions, str) else conditions)

    @field_validator('conditions')
    @classmethod
    def _check_distinct(cls, conditions: tuple[str, ...]) -> tuple[str, ...]:
        seen: dict[str, int] = {}
        for number, condition in enumerate(conditions, 1):
            first = seen.setdefault(condition.casefold().rstrip('.'), number)
            if first != number:
                raise ValueError(f'{first} and {number} are the same, which would count it twice')
        return conditions

    @property
    def version(self) -> str:
        """Hash the content alone, and not comments, layout or the order of keys."""
        content = json.dumps(self.model_dump(mode='json'), sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:12]

    def timeout_steps(self, control_rate: float) -> int:
        return round(self.timeout * control_rate)


def shipped_cards() -> list[str]:
    return sorted(f'{path.parent.name}/{path.stem}' for path in _SHIPPED.glob('*/*.yaml'))


def _read_own_card(path: Path) -> Card:
    card = read_yaml(Card, path)
    if card.home and card.embodiment in shipped_embodiments():
        try:
            full_pose(load_embodiment(card.embodiment), card.home)
        except UserError as error:
            raise UserError(f'{path}: {error}') from None
    return card


def load_card(name_or_path: str, folder: Path = Path()) -> Card:
    """Read a shipped card by its name, or any other by the path of its file, from `folder`."""
    if names_a_yaml_file(name_or_path):
        return _read_own_card(folder / Path(name_or_path).expanduser())
    if name_or_path not in shipped_cards():
        raise UserError(unknown('card', name_or_path, shipped_cards()))
    return read_yaml(Card, _SHIPPED / f'{name_or_path}.yaml')
