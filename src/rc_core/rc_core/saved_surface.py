"""Keeps the surface's height that the operator has set, so that it outlasts a restart."""

from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from rc_core.embodiment import Embodiment
from rc_core.errors import UserError
from rc_core.files import put_in_place
from rc_core.models import Model, parse
from rc_core.workspace import Mount, ShapeSource, Surface, Workspace

FILE = 'surface.json'


class _Setting(Model):
    """Identifies the robot and the config that a height was set for. It fits no other."""

    robot: str
    shape: ShapeSource | None
    configured: Surface | None
    mounts: dict[str, Mount] = Field(default={})


class _Saved(Model):
    """Holds a height, with what it was set for."""

    setting: _Setting
    surface: Surface


def _setting(configured: Workspace, robot: Embodiment) -> _Setting:
    return _Setting(
        robot=robot.name, shape=robot.shape, configured=configured.surface, mounts=configured.mounts
    )


def saved(configured: Workspace, robot: Embodiment, folder: Path) -> Surface | None:
    """Read the operator's surface, if one counts. Raises UserError if its file is damaged."""
    path = folder / FILE
    try:
        found = _Saved.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UserError(f'{path} cannot be read: {error.strerror}') from None
    except ValidationError:
        raise UserError(f'{path} is damaged') from None
    return found.surface if found.setting == _setting(configured, robot) else None


def in_force(configured: Workspace, robot: Embodiment, folder: Path) -> Workspace:
    """Give the workspace that a site starts with, and forget a height that no longer counts."""
    try:
        surface = saved(configured, robot, folder)
    except UserError:
        # The operator had replaced the config's height, so that one would be a guess.
        return configured.model_copy(update={'surface': None})
    if surface is None:
        # Or the old height would come back when the config is changed back.
        with suppress(OSError):
            (folder / FILE).unlink()
        return configured
    return configured.model_copy(update={'surface': surface})


def save(configured: Workspace, robot: Embodiment, height: float, folder: Path) -> Workspace:
    """Store the operator's height, in metres, and give the workspace that is then in force."""
    if robot.shape is None:
        raise UserError(f'{robot.name} has no shape, so nothing could keep it from a surface')
    edge = configured.surface.edge if configured.surface else None
    surface = robot.shape.fitted(parse(Surface, {'height': height, 'edge': edge}, 'surface'))
    record = _Saved(setting=_setting(configured, robot), surface=surface)
    draft = folder / f'{FILE}.part'
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft.write_text(record.model_dump_json(indent=2), encoding='utf-8')
        put_in_place(draft, folder / FILE)
    except OSError as error:
        raise UserError(f'cannot save the height in {folder}: {error.strerror}') from None
    return configured.model_copy(update={'surface': surface})
