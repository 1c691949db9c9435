"""Writes and reads single pictures that stay at the site for weeks, and so may show no face."""

from functools import cached_property
from pathlib import Path

import numpy as np
import simplejpeg

from rc_core.backend import Frame
from rc_core.errors import UserError
from rc_core.files import put_in_place
from rc_recorder import faces
from rc_recorder.capture import jpeg


def write_picture(file: Path, frame: Frame) -> None:
    draft = file.with_suffix('.draft')
    draft.write_bytes(jpeg(frame))
    put_in_place(draft, file)


def read_picture(file: Path) -> Frame:
    try:
        frame: Frame = simplejpeg.decode_jpeg(file.read_bytes())
    except OSError as error:
        raise UserError(f'cannot read {file}: {error.strerror}') from None
    except ValueError:
        raise UserError(f'{file} is not a whole JPEG file') from None
    return frame


class FaceCover:
    """Covers the faces in single frames. It belongs to one thread."""

    def __init__(self, rendered: bool) -> None:
        self._rendered = rendered

    def covered(self, frame: Frame) -> Frame:
        """Raise a UserError if there is no detector."""
        if self._rendered:
            return frame
        found = np.vstack([self._detector.find(frame, view) for view in faces.VIEWS])
        return faces.cover(frame, faces.to_cover([found], 0))

    @cached_property
    def _detector(self) -> faces.Detector:
        return faces.Detector()
