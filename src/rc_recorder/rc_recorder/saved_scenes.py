"""Keeps the scenes that an operator saved: for each a task, and a picture from each camera."""

import datetime
import hashlib
import re
import shutil
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, StringConstraints, ValidationError

from rc_core.backend import Frame
from rc_core.errors import UserError
from rc_core.files import put_in_place
from rc_core.models import Model, parse
from rc_core.records import Task
from rc_recorder.stills import write_picture

MAX_SCENES, _MAX_NAME = 50, 100
_DESCRIPTION = 'scene.json'


class SavedScene(Model):
    """Describes one saved scene."""

    format: Literal[1] = 1
    name: Annotated[str, StringConstraints(min_length=1, max_length=_MAX_NAME)]
    saved_at: AwareDatetime
    task: Task


class SavedScenes:
    """Holds a folder for each scene. Deleting that folder deletes the scene."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read: dict[Path, SavedScene] = {}

    def newest_first(self) -> list[SavedScene]:
        """List the scenes, leaving out any that is damaged or whose folder was renamed."""
        found = {}
        for file in self._folder.glob(f'*/{_DESCRIPTION}'):
            with suppress(OSError, ValidationError):
                scene = self._read.get(file) or SavedScene.model_validate_json(file.read_bytes())
                if file.parent == self._path(scene.name):
                    found[file] = scene
        self._read = found
        return sorted(found.values(), key=lambda scene: scene.saved_at, reverse=True)[:MAX_SCENES]

    def picture(self, name: str, camera: str) -> Path:
        return self._path(name) / f'{camera}.jpg'

    def draft(self, name: str, task: Task) -> SavedScene:
        """Describe a new scene, or raise a UserError if it cannot be saved under this name."""
        fields = {
            'name': ' '.join(name.split()),
            'saved_at': datetime.datetime.now().astimezone(),
            'task': task.model_copy(update={'practice': False}),
        }
        scene, others = parse(SavedScene, fields), self.newest_first()
        if any(self._path(other.name) == self._path(scene.name) for other in others):
            raise UserError(f'a scene is already saved as {scene.name!r}: choose another name')
        if len(others) >= MAX_SCENES:
            raise UserError(
                f'a site keeps at most {MAX_SCENES} scenes: delete a folder in {self._folder}'
            )
        return scene

    def save(self, scene: SavedScene, frames: Mapping[str, Frame]) -> None:
        path = self._path(scene.name)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        shutil.rmtree(path, ignore_errors=True)  # what a crash left
        path.mkdir()
        for camera, frame in frames.items():
            write_picture(self.picture(scene.name, camera), frame)
        # Last, since it makes the folder a scene.
        draft = path / 'scene.draft'
        draft.write_text(scene.model_dump_json(indent=2), encoding='utf-8')
        put_in_place(draft, path / _DESCRIPTION)

    def _path(self, name: str) -> Path:
        """Use only the name's plain letters and digits. Its hash keeps other names apart."""
        plain = unicodedata.normalize('NFKC', name).casefold()
        words = re.findall('[a-z0-9]+', plain) or ['scene']
        digest = hashlib.sha256(plain.encode()).hexdigest()[:8]
        return self._folder / f'{"-".join(words)[:60]}-{digest}'
