"""Runs scripted policies in the stepping world, faster than real time and without ROS."""

from contextlib import closing
from dataclasses import dataclass

import click
import numpy as np
from tabulate import tabulate

from rc_core.backend import Frame
from rc_core.embodiment import Embodiment, Vector, load_embodiment
from rc_core.wire import decode_frame, encode_frame
from rc_policy_sdk import Observation, Robot
from rc_sim.cameras import Cameras
from rc_sim.policies.characters import CHARACTERS
from rc_sim.policies.pick_and_place import PickAndPlace
from rc_sim.rigs import find_rig
from rc_sim.roster import POLICIES
from rc_sim.task import TASK
from rc_sim.world import World

_CALL_TIME = 0.1  # s for which the arm holds between chunks


@dataclass(frozen=True)
class Rollout:
    commands: Vector
    conditions_met: tuple[bool, ...]
    collided: bool

    @property
    def progress(self) -> float:
        return 0.0 if self.collided else sum(self.conditions_met) / len(self.conditions_met)


def rehearse(embodiment: Embodiment, name: str, seeds: range) -> list[Rollout]:
    world = World(embodiment)
    with closing(Cameras(world.model, [world.rig.camera.name])) as cameras:
        return [_roll_out(embodiment, name, seed, cameras) for seed in seeds]


def observe(embodiment: Embodiment, positions: Vector, image: Frame, step: int) -> Observation:
    """What the SDK would hand to a policy."""
    robot = Robot(
        embodiment=embodiment.name,
        control_rate=embodiment.control_rate,
        joint_names=embodiment.joint_names,
        lower=embodiment.vector('lower'),
        upper=embodiment.vector('upper'),
        home=embodiment.vector('home'),
        kinds=tuple(joint.kind for joint in embodiment.joints),
    )
    images = {find_rig(embodiment).camera.name: decode_frame(encode_frame(image))}
    return Observation(TASK.instruction, positions, images, step, robot)


def _roll_out(embodiment: Embodiment, name: str, seed: int, cameras: Cameras) -> Rollout:
    world = World(embodiment)
    world.reset_scene(seed)
    policy = PickAndPlace(embodiment, CHARACTERS[name], np.random.default_rng([seed, 1]))
    commands: list[Vector] = []
    done = collided = False
    while not (done or collided) and len(commands) < world.rig.timeout_steps:
        image = cameras.render(world.snapshot())[world.rig.camera.name]
        chunk = policy(observe(embodiment, world.read().positions, image, len(commands)))
        for command in np.asarray(chunk.actions)[: world.rig.timeout_steps - len(commands)]:
            world.command(command)
            world.advance(1 / embodiment.control_rate)
            commands.append(command)
        world.advance(_CALL_TIME)
        done, collided = chunk.done, bool(world.read().collision)
    return Rollout(np.array(commands), world.conditions_met(), collided)


@click.command()
@click.option('--embodiment', type=click.Choice(list(POLICIES)), default='so101')
@click.option('--seeds', type=click.IntRange(min=1), default=60, show_default=True)
def main(embodiment: str, seeds: int) -> None:
    """Measure each scripted policy's skill."""
    rows = []
    for name in POLICIES[embodiment]:
        rollouts = rehearse(load_embodiment(embodiment), name, range(seeds))
        figures = [(r.progress == 1, r.progress, len(r.commands), r.collided) for r in rollouts]
        rows.append([name, *np.mean(figures, axis=0)])
    click.echo(
        tabulate(rows, ['policy', 'success', 'progress', 'steps', 'collided'], floatfmt='.2f')
    )


if __name__ == '__main__':
    main()
