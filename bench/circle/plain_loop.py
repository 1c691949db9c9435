"""Runs a checkpoint straight on the simulator: no ROS, arena, SDK, profile or safety monitor."""

import base64
import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np
from PIL import Image

from rc_core.child_process import variables_for
from rc_core.embodiment import load_embodiment
from rc_sim.cameras import Cameras
from rc_sim.task import TASK
from rc_sim.world import World

TO_MODEL = np.array([180 / np.pi] * 5 + [100])  # degrees, and percent for the gripper
SETTLING_SECONDS = 0.4  # as the scripted operator waits before it scores


def plain_progress(
    python: str, model: Path, timeout: float, seeds: Sequence[int]
) -> Iterator[float]:
    """Yield the progress on each scene of a checkpoint that has one camera."""
    robot, config = load_embodiment('so101'), json.loads((model / 'config.json').read_text())
    ((camera, (_, height, width)),) = (
        (key.rpartition('.')[2], feature['shape'])
        for key, feature in config['input_features'].items()
        if feature['type'] == 'VISUAL'
    )
    command = [python, str(Path(__file__).with_name('lerobot_calls.py')), str(model)]
    variables = variables_for(python) | {'OMP_NUM_THREADS': '1'}
    with (
        Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=variables) as lerobot,
        closing(Cameras(World(robot).model, [camera])) as cameras,
    ):
        assert lerobot.stdout
        for seed in seeds:
            world = World(robot)
            world.reset_scene(seed)
            world.advance(SETTLING_SECONDS)
            for step in range(round(timeout * robot.control_rate)):
                # On the other steps the policy plays its queue, and ignores what it is shown.
                if step % config['n_action_steps'] == 0:
                    frame = Image.fromarray(cameras.render(world.snapshot())[camera])
                    image = frame.resize((width, height), Image.Resampling.BILINEAR).tobytes()
                seen = {
                    'step': step,
                    'task': TASK.instruction,
                    'state': (world.read().positions * TO_MODEL).tolist(),
                    'image': base64.b64encode(image).decode(),
                }
                print(json.dumps(seen), file=lerobot.stdin, flush=True)
                world.command(np.array(json.loads(lerobot.stdout.readline())) / TO_MODEL)
                world.advance(1 / robot.control_rate)
            world.advance(SETTLING_SECONDS)
            yield float(np.mean(world.conditions_met()))
