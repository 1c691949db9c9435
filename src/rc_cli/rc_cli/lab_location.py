"""Tells a lab file from other YAML files, and finds its ledger without checking the rest of it."""

from pathlib import Path
from typing import Any

from pydantic import Field

from rc_arena.settings import CONFIG_NAME, ArenaSettings
from rc_core.errors import UserError
from rc_core.models import Model, parse
from rc_core.yaml_files import load_yaml, names_a_yaml_file

LAB_NAME = 'lab.yaml'
_REQUIRED_KEYS = {'robot', 'policies'}


class LabLocation(Model):
    """Validates the keys of a lab file that say where its results are."""

    data: Path | None = None
    arena: dict[str, Any] | None = Field(default=None, description="Keys of an arena's config.")

    def folder(self, path: Path) -> Path:
        """Return the data folder of the lab file at `path`."""
        return beside(path, self.data or f'{path.stem}-data')

    def settings(self, path: Path) -> ArenaSettings:
        given = self.arena or {}
        for key in given.keys() & {'ledger', 'certificate', 'key', 'authority', 'address'}:
            raise UserError(
                f"{path}: arena.{key}: a lab's arena is private, and its ledger is in `data`"
            )
        ledger = self.folder(path) / 'ledger.db'
        return parse(ArenaSettings, given | {'ledger': ledger}, f'{path}: arena')


def beside(lab_file: Path, path: Path | str) -> Path:
    """Resolve a path that a lab file gives, which counts from the file's own folder."""
    try:
        return lab_file.absolute().parent / Path(path).expanduser()
    except RuntimeError:
        raise UserError(f'cannot find the home directory in {path}') from None


def is_lab_file(path: Path) -> bool:
    return _lab_keys(path) is not None


def is_lab_here() -> bool:
    """Tell whether ./lab.yaml is a lab file. Unasked, it must not be another program's file."""
    path = Path(LAB_NAME)
    if LabLocation().folder(path).is_dir():  # it has run, so a mistake in it is reported
        return is_lab_file(path)
    try:
        return (_lab_keys(path) or {}).keys() >= _REQUIRED_KEYS
    except UserError:
        return False


def lab_settings(path: Path) -> ArenaSettings | None:
    """Return the arena of a lab file, or of the one in a folder. Any other path gives None."""
    if path.is_dir() and not (path / CONFIG_NAME).exists():
        path /= LAB_NAME
    if (keys := _lab_keys(path)) is None:
        return None
    location = {key: keys[key] for key in LabLocation.model_fields if key in keys}
    return parse(LabLocation, location, str(path)).settings(path)


def _lab_keys(path: Path) -> dict[str, object] | None:
    """Go by the content, since a site's or an arena's config may have any name."""
    if not (names_a_yaml_file(path) and path.is_file()):
        return None
    try:
        keys = load_yaml(path)
    except UserError as error:
        raise UserError(f'{path}: {error}') from None
    return keys if isinstance(keys, dict) and keys.keys() & _REQUIRED_KEYS else None
