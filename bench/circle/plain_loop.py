"""Runs a checkpoint on the simulator without ROS, an arena, the SDK or a profile."""

import base64
import json
from collections.abc import Callable
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np
from PIL import Image

from rc_core.backend import Frame
from rc_core.child_process import variables_for
from rc_core.embodiment import Vector, load_embodiment
from rc_sim.cameras import Cameras
from rc_sim.offline.relay import LocalRelay
from rc_sim.offline.rollout import run_rollout
from rc_sim.offline.site import OfflineSite
from rc_sim.task import TASK
from rc_sim.world import World

ROBOT = load_embodiment('so101')
TO_MODEL = np.array([180 / np.pi] * 5 + [100])  # degrees, and percent for the gripper
SETTLING_SECONDS = 0.4  # as the scripted operator waits before it scores


class Checkpoint:
    """Has LeRobot's own calls run a checkpoint that has one camera."""

    def __init__(self, python: str, model: Path) -> None:
        config = json.loads((model / 'config.json').read_text())
        ((self._camera, (_, height, width)),) = (
            (key.rpartition('.')[2], feature['shape'])
            for key, feature in config['input_features'].items()
            if feature['type'] == 'VISUAL'
        )
        self._size, self._chunk_steps = (width, height), config['n_action_steps']
        self._cameras = Cameras(World(ROBOT).model, [self._camera])
        command = [python, str(Path(__file__).with_name('lerobot_calls.py')), str(model)]
        variables = variables_for(python) | {'OMP_NUM_THREADS': '1'}
        self._lerobot = Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=variables)

    def close(self) -> None:
        self._cameras.close()
        self._lerobot.communicate()

    def look(self, world: World) -> dict[str, Frame]:
        return self._cameras.render(world.snapshot())

    def chunk(self, first_step: int, positions: Vector, images: dict[str, Frame]) -> Vector:
        """After the first of these steps, ACT plays its queue and ignores what it is shown."""
        assert self._lerobot.stdout
        image = Image.fromarray(images[self._camera]).resize(self._size, Image.Resampling.BILINEAR)
        seen = {
            'task': TASK.instruction,
            'state': (positions * TO_MODEL).tolist(),
            'image': base64.b64encode(image.tobytes()).decode(),
        }
        actions = []
        for step in range(first_step, first_step + self._chunk_steps):
            print(json.dumps(seen | {'step': step}), file=self._lerobot.stdin, flush=True)
            actions.append(json.loads(self._lerobot.stdout.readline()))
        return np.array(actions) / TO_MODEL


def plain(checkpoint: Checkpoint, seed: int, steps: int) -> float:
    """Return the progress on a scene when each action goes straight to the servos."""
    world, step = World(ROBOT), 0
    world.reset_scene(seed)
    world.advance(SETTLING_SECONDS)
    while step < steps:
        chunk = checkpoint.chunk(step, world.read().positions, checkpoint.look(world))
        for action in chunk[: steps - step]:
            world.command(action)
            world.advance(1 / ROBOT.control_rate)
        step += len(chunk)
    world.advance(SETTLING_SECONDS)
    return float(np.mean(world.conditions_met()))


def monitored(checkpoint: Checkpoint, seed: int, steps: int) -> float:
    """Return the progress when the safety monitor limits each action, and holds between chunks."""
    site = OfflineSite.in_scene(ROBOT, seed)
    relay = LocalRelay(
        lambda seen: checkpoint.chunk(seen.step, seen.positions, seen.images),
        ROBOT,
        lambda: checkpoint.look(site.world),
        steps,
    )
    result = run_rollout(site, relay)
    if relay.error:
        raise relay.error
    site.run(SETTLING_SECONDS)
    return 0.0 if result.collided else float(np.mean(site.world.conditions_met()))


LOOPS: dict[str, Callable[[Checkpoint, int, int], float]] = {'plain': plain, 'monitored': monitored}
