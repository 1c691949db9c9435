"""Defines the categories into which a model sorts tasks and scenes, and keeps its labels."""

from typing import Literal, get_args

from pydantic import Field

from rc_arena.ledger.store import Ledger
from rc_core.models import Model

# RoboArena's eleven, so that boards can be compared with its own.
Category = Literal[
    'Pick and Place',
    'Open / Close',
    'Move / Slide',
    'Knock Over / Topple',
    'Cover / Drape / Fold',
    'Group / Organize / Stack',
    'Find / Search',
    'Minimal or No Action',
    'Object Manipulation',
    'Sorting / Classification',
    'Tool Use',
]
CATEGORIES: tuple[str, ...] = get_args(Category)


# Holds a task's category and its scene's labels. A docstring would be sent to the language model.
class Label(Model):  # noqa: D101
    category: Category = Field(description='The one that fits the instruction best.')
    lighting: Literal['bright', 'dim'] | None = Field(None, description='Only from a picture.')
    clutter: Literal['tidy', 'cluttered'] | None = Field(None, description='Only from a picture.')


UNLABELLED = dict.fromkeys((*Label.model_fields, 'labelled_by'))


def add_label(ledger: Ledger, trial: str, model: str, label: Label | None) -> None:
    given = label.model_dump() if label else {}
    ledger.append('labels', {'assignment_id': trial, 'labelled_by': model, **given})


def read_labels(ledger: Ledger) -> dict[str, dict[str, str | None]]:
    """Return the labels by trial. One that the model would not sort is there too, but blank."""
    rows = ledger.query(f'select assignment_id, {", ".join(UNLABELLED)} from labels order by seq')
    return {row.pop('assignment_id'): row for row in rows}
