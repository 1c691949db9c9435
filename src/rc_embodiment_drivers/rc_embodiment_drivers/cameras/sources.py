"""Describes where a camera's pictures come from, as a site's config says it."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, model_validator

from rc_core.models import Model
from rc_embodiment_drivers.cameras import devices
from rc_runtime.topics import absolute_name


def _check_stable(device: str) -> str:
    path = Path(device)
    if path.parent in (devices.V4L / 'by-id', devices.V4L / 'by-path'):
        return device
    if re.fullmatch(r'video\d+', path.name) and (stable := devices.stable_path(path)):
        raise ValueError(f'{device} can be another camera after a restart: use {stable}')
    raise ValueError(
        f'use a path under {devices.V4L}/by-id or {devices.V4L}/by-path, not {device!r}; '
        f'plugged in now: {", ".join(map(str, devices.plugged_in())) or "no camera"}'
    )


_Side = Annotated[int, Field(ge=16, le=2560, strict=True)]


class CameraSource(Model):
    """Names one camera's device or topic, with its settings."""

    topic: Annotated[str, AfterValidator(absolute_name)] | None = None
    device: Annotated[str, AfterValidator(_check_stable)] | None = None
    width: _Side = 640
    height: _Side = 480

    @model_validator(mode='before')
    @classmethod
    def _check_form(cls, data: object) -> object:
        if not isinstance(data, dict):
            raise ValueError('write {topic: ...} or {device: ...}')
        return data

    @model_validator(mode='after')
    def _check_kind(self) -> 'CameraSource':
        if (self.topic is None) == (self.device is None):
            raise ValueError('give either a topic or a device')
        if self.topic and self.model_fields_set & {'width', 'height'}:
            raise ValueError("width and height are for a device; a topic's size is its driver's")
        return self
