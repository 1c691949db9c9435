"""Finds what each camera showed in a LeRobot dataset of demonstrations."""

from pathlib import Path

import av

from rc_core.backend import Frame
from rc_core.errors import UserError
from rc_recorder.capture import reduced


def demonstrated_view(dataset: Path, camera: str) -> Frame:
    """Return the first frame of the camera's last video, in a dataset of version 2 or 3."""
    key = f'observation.images.{camera}'
    videos = sorted(dataset.glob(f'videos/**/{key}/**/*.mp4'))
    if not videos:
        raise UserError(f'{dataset} has no video of {key}')
    try:
        # With the format named, no file can pose as a playlist that refers to others.
        with av.open(f'file:{videos[-1]}', 'r', 'mp4', metadata_errors='ignore') as video:
            return reduced(next(video.decode(video=0)).to_ndarray(format='rgb24').astype('uint8'))
    except (av.FFmpegError, IndexError, StopIteration):
        raise UserError(f'{videos[-1]} is not a whole MP4 video') from None
