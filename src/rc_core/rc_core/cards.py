"""Task cards: the fixed tasks of the fine-tune track."""

import hashlib
import json
from pathlib import Path
from typing import Annotated

from pydantic import Field

from rc_core.errors import UserError
from rc_core.models import Identifier, Line, Model, Number, read_yaml, unknown

MAX_CONDITIONS = 10
MAX_TIMEOUT_SECONDS = 1800

Lines = Annotated[tuple[Line, ...], Field(min_length=1, max_length=20)]

_SHIPPED = Path(__file__).with_name('task_cards')


class Card(Model):
    name: Identifier
    embodiment: Identifier
    instruction: Line
    objects: Lines
    setup: Lines
    success: Lines
    timeout: Annotated[Number, Field(ge=1, le=MAX_TIMEOUT_SECONDS)]  # seconds of motion
    conditions: Annotated[tuple[Line, ...], Field(min_length=1, max_length=MAX_CONDITIONS)]
    site: Line  # the kind of place in which it is run

    @property
    def version(self) -> str:
        """Follows the content alone: not comments, layout or the order of keys."""
        content = json.dumps(self.model_dump(mode='json'), sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:12]

    def timeout_steps(self, control_rate: float) -> int:
        return round(self.timeout * control_rate)


def shipped_cards() -> list[str]:
    return sorted(f'{path.parent.name}/{path.stem}' for path in _SHIPPED.glob('*/*.yaml'))


def load_card(name_or_path: str, folder: Path = Path()) -> Card:
    """Read a shipped card by its name, or any other by the path of its file, from `folder`."""
    if name_or_path.lower().endswith(('.yaml', '.yml')):
        return read_yaml(Card, folder / Path(name_or_path).expanduser())
    if name_or_path not in shipped_cards():
        raise UserError(unknown('card', name_or_path, shipped_cards()))
    return read_yaml(Card, _SHIPPED / f'{name_or_path}.yaml')
