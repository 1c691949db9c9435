"""Defines the categories into which a model sorts tasks and scenes, and reads its labels."""

from typing import Literal, get_args

from pydantic import Field
from sqlite_utils import Database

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


class Label(Model):
    category: Category = Field(description='The one that fits the instruction best.')
    lighting: Literal['bright', 'dim'] | None = Field(None, description='Only from a picture.')
    clutter: Literal['tidy', 'cluttered'] | None = Field(None, description='Only from a picture.')


UNLABELLED = dict.fromkeys((*Label.model_fields, 'labelled_by'))


def read_labels(db: Database) -> dict[str, dict[str, str | None]]:
    """By pair. One that the model would not sort has a row too, so that it is asked only once."""
    rows = db.query(f'select assignment_id, {", ".join(UNLABELLED)} from labels order by seq')
    return {row.pop('assignment_id'): row for row in rows}
