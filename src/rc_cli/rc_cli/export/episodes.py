"""Turns a rollout's recording into an episode."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rc_arena.results import ScoredRollout
from rc_cli.export.values import Values
from rc_cli.export.writer import STATE, Episode, Layout
from rc_core.backend import Frame
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.playback.recording import Recording
from rc_core.playback.steps import Steps, read_steps
from rc_core.yaml_files import names_a_yaml_file
from rc_policy_sdk.profiles.conversion import fit_image
from rc_policy_sdk.profiles.profile import ImageFormat, Profile

# The fields of a ScoredRollout that go into the table of episodes.
LABELS = pa.schema(
    {
        **dict.fromkeys(('rollout', 'trial', 'policy', 'task', 'kind', 'site'), pa.string()),
        'date': pa.timestamp('ms', 'UTC'),
        'progress': pa.float64(),
        'success': pa.bool_(),
        'conditions': pa.list_(pa.string()),
        'conditions_met': pa.list_(pa.bool_()),
        'ending': pa.string(),
        'clamped_steps': pa.int64(),
    }
)
_FIRST_RELEASES_FRAME_RATE = 10.0
# A camera that is silent for longer stops its rollout, so the recorder must have lost frames.
_MOST_SECONDS_OF_REPEATS = 1.0
_FEATURE_NAME = re.compile(r'observation\.\w[\w.-]*', re.ASCII)


@dataclass(frozen=True)
class Format:
    """Holds the choices that change a profile's, or add to them."""

    action: str = 'asked'  # or sent
    cameras: tuple[str, ...] = ()  # by their names at the site
    size: tuple[int, int] | None = None  # width and height
    fps: float | None = None
    robot_type: str | None = None
    codec: str = 'h264'


class Episodes:
    """Reads recordings in one profile and format. A UserError says why one gives no episode."""

    def __init__(self, profile: Profile, form: Format) -> None:
        # By camera, in the episode that was read last. Any other frame is a repeat.
        self.new_pictures: Counter[str] = Counter()
        self._profile, self._format = profile, form
        self._values = Values(profile)
        self._names = self._values.state_names, self._values.action_names
        self._size = form.size and parse(
            ImageFormat, {'width': form.size[0], 'height': form.size[1], 'fit': 'pad'}, '--size'
        )
        self._keys = {_feature(key): key for key in profile.cameras}
        if len(self._keys) < len(profile.cameras):
            raise UserError("two of the profile's cameras would get the same name in the dataset")
        robot = self._values.embodiment
        if form.fps and form.fps > robot.control_rate:
            raise UserError(f'--fps: {robot.name} runs only {robot.control_rate:g} steps a second')
        if form.action == 'sent' and robot.response:
            raise UserError(
                f'what is sent to {robot.name} already holds its soft response, which a policy '
                'trained on it would get twice: leave out --action sent'
            )

    def layout(self, rollout: ScoredRollout, recording: Recording) -> Layout:
        fps, views = self._fps(self._whole_steps(rollout, recording)), self._views(recording)
        sizes = tuple((key, image.height, image.width) for key, (_, image) in views.items())
        robot_type = self._format.robot_type or self._values.embodiment.name
        return Layout(robot_type, fps, *self._names, sizes)

    def read(self, rollout: ScoredRollout, recording: Recording) -> Episode:
        """Its frames are read only as they are taken, so the recording must stay open."""
        steps = self._whole_steps(rollout, recording)
        fps = self._fps(steps)
        firsts, lasts = _spans(len(steps), steps.control_rate / fps)
        self.new_pictures.clear()
        targets = steps.sent if self._format.action == 'sent' else steps.asked
        states, actions = self._values.convert(
            steps.measured[firsts], targets[lasts], recording.calibrated_range()
        )
        frames = {
            feature: self._frames(recording, camera, steps.times[firsts], fps, image)
            for feature, (camera, image) in self._views(recording).items()
        }
        labels = {name: getattr(rollout, name) for name in LABELS.names}
        return Episode(rollout.instruction, states, actions, frames, labels)

    def serving_profile(self, recording: Recording, fps: float) -> Profile:
        """Return the profile with which to serve a checkpoint that was trained on the episodes."""
        views, robot = self._views(recording), self._profile.embodiment
        return self._profile.changed(
            'the profile for the dataset',
            embodiment=str(Path(robot).expanduser().absolute())
            if names_a_yaml_file(robot)
            else robot,
            rate=fps,
            cameras={feature: camera for feature, (camera, _) in views.items()},
            image=None,
            image_overrides={feature: image for feature, (_, image) in views.items()},
        )

    def _frames(
        self,
        recording: Recording,
        camera: str,
        times: NDArray[np.int64],
        fps: float,
        image: ImageFormat,
    ) -> Iterator[Frame]:
        shown, first = None, 0
        for number, jpegs in enumerate(recording.jpegs_at(times, [camera])):
            if jpegs[camera] is not shown:
                shown, first = jpegs[camera], number
                frame = fit_image(recording.decode(shown), image)
                self.new_pictures[camera] += 1
            elif number - first > _MOST_SECONDS_OF_REPEATS * fps:
                raise UserError(
                    f'its recording lacks more than {_MOST_SECONDS_OF_REPEATS:g} s of pictures '
                    f'from the camera {camera}'
                )
            yield frame

    def _whole_steps(self, rollout: ScoredRollout, recording: Recording) -> Steps:
        steps = read_steps(recording, robot=self._values.embodiment)
        if not len(steps):
            raise UserError('its recording has no step')
        # A recorder that started late, or ended early, does not know what it missed.
        if not steps.complete or len(steps) < rollout.steps:
            raise UserError('its recording lacks some of the steps')
        if steps.joint_names != self._values.embodiment.joint_names:
            raise UserError("its robot has other joints than the profile's")
        return steps

    def _fps(self, steps: Steps) -> float:
        own = _FIRST_RELEASES_FRAME_RATE if steps.inferred else steps.control_rate
        fps = min(self._format.fps or own, steps.control_rate)
        if self._profile.relative and fps != steps.control_rate:
            raise UserError(
                f'actions that are steps cannot be exported at {fps:g} frames a second: '
                f'give --fps {steps.control_rate:g}'
            )
        return fps

    def _views(self, recording: Recording) -> dict[str, tuple[str, ImageFormat]]:
        """Return each video feature's camera, and the size to which its frames are fitted."""
        cameras = {feature: self._profile.cameras[key] for feature, key in self._keys.items()}
        if wanted := self._format.cameras or (() if cameras else sorted(recording.cameras)):
            own = {_feature(camera): camera for camera in wanted if camera not in cameras.values()}
            cameras = {key: camera for key, camera in cameras.items() if camera in wanted} | own
        if not recording.cameras:
            raise UserError('its recording has no picture')
        if missing := sorted(set(cameras.values()) - set(recording.cameras)):
            raise UserError(
                f'its recording has no camera {" or ".join(missing)}, only '
                f'{" and ".join(recording.cameras)}: choose with --camera'
            )
        return {
            feature: (camera, self._image_format(feature, recording, camera))
            for feature, camera in cameras.items()
        }

    def _image_format(self, feature: str, recording: Recording, camera: str) -> ImageFormat:
        image = self._size or self._profile.image_format(self._keys.get(feature, feature))
        if not image:
            height, width, _ = recording.frame(camera, 0).shape
            image = parse(ImageFormat, {'width': width, 'height': height, 'fit': 'pad'}, camera)
        # A video's colour format needs even sides.
        return image.model_copy(update={'width': image.width & ~1, 'height': image.height & ~1})


def _feature(key: str) -> str:
    """Name a profile's camera as LeRobot does, which allows no slash."""
    name = key.rpartition('/')[2]
    feature = name if name.startswith('observation.') else f'observation.images.{name}'
    if feature == STATE or not _FEATURE_NAME.fullmatch(feature):
        raise UserError(f"a dataset's camera cannot be called {key!r}: rename it in the profile")
    return feature


def _spans(steps: int, steps_a_frame: float) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return each frame's first step, which it shows, and its last, whose target is its action."""
    count = math.ceil(steps / steps_a_frame - 1e-9)
    firsts = (np.arange(count) * steps_a_frame + 1e-9).astype(np.int64)
    return firsts, np.append(firsts[1:], steps) - 1
