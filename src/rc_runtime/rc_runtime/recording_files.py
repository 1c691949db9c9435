"""Names the files of a rollout's recording, and tells from them how far it has come."""

from enum import Enum
from pathlib import Path

from rc_core.recordings import RECORDING_FILES

# What the recorder is writing, or was when it died. Each start of it begins a new part.
PARTS = 'part-*.mcap'
UNBLURRED = 'unblurred.mcap'
# Only these two ever leave the site.
BLURRED, VIDEO = RECORDING_FILES
KEPT_BACK = 'kept-back.txt'  # holds the reason
UPLOADED = 'uploaded'
# Marks frames that a simulator drew, and in which there can be no face.
RENDERED = 'rendered'


class Stage(Enum):
    """Says what has to be done with a recording next."""

    EMPTY = 'empty'
    UNFINISHED = 'unfinished'
    TO_BLUR = 'to blur'
    KEPT_BACK = 'kept back'
    TO_UPLOAD = 'to upload'
    UPLOADED = 'uploaded'


# The first that exists decides. Each step removes its input only once its output is on the disk.
_STAGES = {
    KEPT_BACK: Stage.KEPT_BACK,
    PARTS: Stage.UNFINISHED,
    UNBLURRED: Stage.TO_BLUR,
    UPLOADED: Stage.UPLOADED,
    BLURRED: Stage.TO_UPLOAD,
}


def recordings_folder(site_folder: Path) -> Path:
    return site_folder / 'recordings'


def recording_path(folder: Path, rollout_id: str) -> Path:
    """A folder of its own, within the one that RecorderState names."""
    return folder / rollout_id


def stage(path: Path) -> Stage:
    try:
        names = list(path.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return Stage.EMPTY
    for pattern, reached in _STAGES.items():
        if any(name.match(pattern) for name in names):
            return reached
    return Stage.EMPTY
