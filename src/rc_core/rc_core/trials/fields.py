"""Defines the sides of a trial, and the checked values that its records are made of."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, StringConstraints

from rc_core.models import Model

Side = Literal['A', 'B', 'C', 'D', 'E', 'F', 'G', 'H']
SIDES: tuple[Side, ...] = get_args(Side)  # a trial has the first so many
MOST_SIDES = len(SIDES)

Key = Annotated[str, StringConstraints(pattern=r'^[0-9a-f]{32}$')]
Pseudonym = Annotated[str, StringConstraints(pattern=r'^(operator-[0-9a-f]{8})?$')]
Share = Annotated[float, Field(ge=0, le=1)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=5000)]


def none_if_unset(model: type[Model], data: Any, field: str) -> Any:
    """Read a field that a protobuf message leaves unset as None, and not as zeros."""
    if hasattr(data, 'HasField') and not data.HasField(field):
        return {name: getattr(data, name) for name in model.model_fields} | {field: None}
    return data
