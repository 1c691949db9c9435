"""Runs a check, and says what it found."""

import re
import statistics
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

from rc_core.backend import Frame
from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_core.hands import nominal_poses
from rc_core.wire import row_width
from rc_policy_sdk.bridges.bridge import Bridge
from rc_policy_sdk.check.scenes import Scene
from rc_policy_sdk.loader import PolicyLoader
from rc_policy_sdk.messages import write_chunk
from rc_policy_sdk.policy import Chunk, Entry, Observation, Policy, Robot
from rc_policy_sdk.profiles.diagnosis import Diagnosis, Reply, plain_pose_reply, plain_profile

CALL_SECONDS = 120.0  # an arena's default


class _Probe:
    """Asks one policy about each pose of a scene, and keeps what passed between them."""

    def __init__(self, policy: Policy, scene: Scene) -> None:
        self._policy, self._scene = policy, scene
        self._bridge = policy if isinstance(policy, Bridge) else None
        self.profile = self._bridge.profile if self._bridge else plain_profile(scene.embodiment)
        self.images: Mapping[str, Frame] = scene.images
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.replies: list[Reply] = []
        self.seconds: list[float] = []
        self.steps_run = 0

    def ask(self, pose: Vector) -> None:
        scene, bridge = self._scene, self._bridge
        images = {name: image.copy() for name, image in scene.images.items()}
        started = time.monotonic()
        observation = Observation(
            scene.instruction,
            pose.copy(),
            images,
            step=0,
            robot=Robot.of(scene.embodiment),
            max_steps=scene.max_steps,
            poses=nominal_poses(scene.embodiment, pose),
            deadline=started + CALL_SECONDS,
        )
        self.shapes = {'positions': pose.shape}
        try:
            reply = self._policy(observation)
        finally:
            if bridge and bridge.sent:
                self.images = bridge.sent.images
                self.shapes = {k: v.shape for k, v in bridge.sent.state.items()} or self.shapes
            if bridge and bridge.received is not None:
                self.replies.append(Reply(pose, bridge.received))
        self.seconds.append(time.monotonic() - started)
        layout = observation.robot.pose_layout
        chunk = write_chunk(reply, 0, len(pose), layout)
        rows = np.array(chunk.values).reshape(-1, row_width(chunk, len(pose), layout))
        self.steps_run = len(rows) or self.steps_run
        if len(rows) and not bridge:
            self._keep_plain_reply(pose, rows, reply if isinstance(reply, Chunk) else Chunk(rows))

    def _keep_plain_reply(self, pose: Vector, rows: Vector, chunk: Chunk) -> None:
        robot = self._scene.embodiment
        self.profile = plain_profile(robot, poses=chunk.poses, relative=chunk.relative)
        if chunk.poses:
            self.replies.append(plain_pose_reply(robot, pose, rows))
        else:
            self.replies.append(Reply(pose, rows + chunk.relative * pose * robot.mask('arm')))


def check_entry(
    entry: Entry, scene: Scene, out: Path, say: Callable[[str], None], note: str = ''
) -> bool:
    """Returns whether it found no fault."""
    say(f'{entry.label}, on {entry.embodiment}')
    faults: list[str] = []
    refusals: list[str] = []
    with closing(PolicyLoader([entry])) as loader:
        probe = _Probe(loader.load(entry), scene)
        for pose in scene.poses:
            known = len(probe.replies)
            try:
                loader.begin(entry)
                probe.ask(pose)
            except Exception as error:  # noqa: BLE001 - whatever a policy raises is its fault
                if len(probe.replies) == known:
                    faults.append(_explain(error, probe))
                    break
                refusals = [str(error)]
    if probe.replies:
        # A bridge refuses a reply for less than the diagnosis can say about it.
        diagnosed = list(Diagnosis(scene.embodiment, probe.profile, probe.replies).faults())
        faults += diagnosed or refusals
    elif not faults:
        faults.append('it gave up at once, and returned no actions to check')
    # The first call may compile, as an arena's warm-up allows.
    slowest = max(probe.seconds[1:], default=0)
    if slowest > CALL_SECONDS:
        faults.append(f'a call took {slowest:.0f} s, and an arena waits {CALL_SECONDS:.0f} s')

    folder = out / file_name(entry.name)
    save_images(probe.images, folder)
    for line in (*_summary(probe, scene), f'images   {folder}'):
        say(f'  {line}')
    if note:
        say(f'NOTE: {note}')
    for fault in faults:
        say(f'FAULT: {fault}')
    if not faults:
        say('No fault found. Look at the images: each must show its own camera, as in training.')
    return not faults


def _summary(probe: _Probe, scene: Scene) -> Iterator[str]:
    shapes = {key: image.shape for key, image in probe.images.items()} | probe.shapes
    for key, shape in shapes.items():
        yield f'sent     {key} {shape}'
    if probe.replies:
        profile = probe.profile
        shape = probe.replies[-1].actions.shape
        units: str = profile.units
        if profile.sends_poses and profile.poses:
            units = f'{profile.poses.lengths}, as {profile.poses.rotation}'
        yield f'got      {shape}, read as {profile.action_space} in {units}'
    if probe.steps_run:
        rate = scene.embodiment.control_rate
        yield f'runs     {probe.steps_run} steps at {rate:g} Hz, {probe.steps_run / rate:.2f} s'
        yield f'timeout  {scene.max_steps} steps, {scene.max_steps / rate:.1f} s'
    if len(probe.seconds) > 1:
        first, later = probe.seconds[0] * 1000, statistics.median(probe.seconds[1:]) * 1000
        yield f'latency  {first:.0f} ms at first, then {later:.0f} ms'


def _explain(error: Exception, probe: _Probe) -> str:
    text = str(error) if isinstance(error, UserError) else traceback.format_exc().strip()
    if isinstance(error, KeyError):
        text += f'\nLikely: a missing camera or key. It was sent the images {list(probe.images)}'
    return text


def file_name(text: str) -> str:
    return re.sub(r'[^\w-]', '_', text)


def save_images(images: Mapping[str, Frame], folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for key, image in images.items():
            Image.fromarray(image).save(folder / f'{file_name(key)}.png', compress_level=1)
    except OSError as error:
        raise UserError(f'cannot save images in {folder}: {error.strerror}') from None
