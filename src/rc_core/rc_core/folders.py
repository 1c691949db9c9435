"""Where data is kept unless a config says otherwise."""

from pathlib import Path


def state_folder() -> Path:
    return Path.home() / '.local/state/robocolosseum'


def site_folder(name: str) -> Path:
    return Path.home() / '.local/share/robocolosseum/sites' / name
