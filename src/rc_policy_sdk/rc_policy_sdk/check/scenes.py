"""Makes the observations that a check sends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from rc_core.backend import Frame
from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_core.wire import decode_frame, encode_frame
from rc_policy_sdk.check.task_options import read_pose, timeout_steps
from rc_policy_sdk.policy import Entry

INSTRUCTION = 'put the red cube on the green target'
_SWAY = 0.3  # rad: less than any robot's max_lead, so that going back to the start is no jump


@dataclass(frozen=True, eq=False)
class Scene:
    """Holds the instruction, poses, images and timeout of one check."""

    embodiment: Embodiment
    instruction: str
    poses: list[Vector]
    images: dict[str, Frame]
    max_steps: int

    @classmethod
    def of(
        cls,
        entry: Entry,
        embodiment: Embodiment,
        instruction: str,
        pose: str | None,
        photos: Sequence[str],
        timeout: float | None,
    ) -> 'Scene':
        """Only the cameras that the entry asks for, since a site may have no others."""
        files = {camera: file for camera, _, file in (photo.partition('=') for photo in photos)}
        cameras = list(dict.fromkeys((*entry.cameras, *embodiment.cameras)))
        for camera in files:
            if camera not in cameras:
                raise UserError(unknown('camera', camera, cameras))
        size = (1280, 720) if embodiment.name == 'droid' else (640, 480)
        frames = {
            camera: _read_photo(files[camera]) if camera in files else _draw(camera, *size)
            for camera in entry.cameras or embodiment.cameras
        }
        start = read_pose(pose, embodiment) if pose else embodiment.vector('home')
        return cls(
            _starting_at(embodiment, start),
            instruction,
            _poses(start, embodiment),
            as_sent(frames, entry),
            timeout_steps(timeout, embodiment),
        )


def as_sent(frames: Mapping[str, Frame], entry: Entry) -> dict[str, Frame]:
    """After the journey from a site."""
    needed = entry.image_size or (0, 0)
    return {name: decode_frame(encode_frame(frame), needed) for name, frame in frames.items()}


def _starting_at(embodiment: Embodiment, pose: Vector) -> Embodiment:
    """Returns the robot as a site describes it to a policy, whose `home` is the start pose."""
    joints = tuple(
        joint.model_copy(update={'home': float(position)})
        for joint, position in zip(embodiment.joints, pose, strict=True)
    )
    return embodiment.model_copy(update={'joints': joints})


def _poses(start: Vector, embodiment: Embodiment) -> list[Vector]:
    """The start, and a pose to each side of it: one with the grippers open, one closed."""
    sway = _SWAY * (-1) ** np.arange(len(start)) * embodiment.mask('arm')
    limits = embodiment.vector('lower'), embodiment.vector('upper')
    others = [
        np.where(embodiment.mask('gripper'), opening, np.clip(start + side * sway, *limits))
        for side, opening in ((1, 1.0), (-1, 0.0))
    ]
    return [start, *others]


def _read_photo(file: str) -> Frame:
    try:
        with Image.open(file) as photo:
            return np.array((ImageOps.exif_transpose(photo) or photo).convert('RGB'))
    except (OSError, Image.DecompressionBombError) as error:
        raise UserError(f'--photo takes CAMERA=FILE: {error}') from None


def _draw(camera: str, width: int, height: int) -> Frame:
    """A table. The target is round and the camera is named, so a stretch or a swap shows."""
    picture = Image.new('RGB', (240 * width // height, 240), (190, 195, 200))
    pen, middle = ImageDraw.Draw(picture), picture.width // 2
    pen.rectangle((0, 70, picture.width, 240), (170, 130, 90))
    pen.ellipse((middle + 20, 120, middle + 90, 190), (40, 160, 60))
    for depth in range(12, -1, -1):
        left, top = middle - 80 + depth, 135 - depth
        pen.rectangle((left, top, left + 40, top + 40), (150 if depth else 200, 30, 30))
    pen.text((10, 10), camera, (0, 0, 0))
    frame = np.array(picture.resize((width, height), Image.Resampling.BICUBIC))
    noise = np.random.default_rng(0).integers(-4, 5, frame.shape, dtype=np.int16)
    return np.asarray(np.clip(frame + noise, 0, 255), np.uint8)
