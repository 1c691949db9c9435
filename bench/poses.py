"""Does a scripted policy do its task as often with poses as with joint positions? Without ROS."""

import time
from contextlib import closing

import click
import numpy as np
from tabulate import tabulate

from rc_core.embodiment import load_embodiment
from rc_core.hands import nominal_poses
from rc_guard.kinematics.solver import Kinematics
from rc_sim.cameras import Cameras
from rc_sim.offline.site import OfflineSite
from rc_sim.policies.pose_twin import PoseTwin
from rc_sim.rehearsal import rehearse, scripted_policy
from rc_sim.roster import POLICIES
from rc_sim.world import World

# It succeeds about half of the time, so a change in either direction shows.
POLICY = 'hasty'
HEADERS = [
    'robot',
    'joints',
    'poses',
    'difference',
    'scenes that differ',
    'collisions',
    'steps out of reach',
    'ms a row',
]


def with_error(values):
    return f'{np.mean(values):.2f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.2f}'


def twins(robot, scenes):
    """Both twins get the same scenes, and misjudge them alike."""
    world = World(robot)
    with closing(Cameras(world.model, [world.rig.camera.name])) as cameras:
        for seed in range(scenes):
            joints, inner = (scripted_policy(robot, POLICY, seed) for _ in range(2))
            policies = joints, PoseTwin(robot, inner)
            yield [rehearse(OfflineSite.in_scene(robot, seed), cameras, each) for each in policies]


def milliseconds_a_row(robot):
    kinematics, home = Kinematics(robot), robot.vector('home')
    path = np.linspace(home, home + 0.5 * robot.mask('arm'), 30)
    rows = kinematics.layout.join(nominal_poses(robot, path), path[:, kinematics.layout.others])
    started = time.process_time()
    for _ in range(5):
        kinematics.solve(rows, home, steps=False)
    return (time.process_time() - started) / (5 * len(rows)) * 1000


@click.command()
@click.option('--scenes', type=click.IntRange(min=2), default=40, show_default=True)
@click.option('--embodiment', 'names', multiple=True, type=click.Choice(list(POLICIES)))
def main(scenes: int, names: tuple[str, ...]) -> None:
    rows = []
    for name in names or POLICIES:
        robot = load_embodiment(name)
        pairs = list(twins(robot, scenes))
        joints, poses = np.array([[each.progress == 1 for each in pair] for pair in pairs], int).T
        collisions = np.sum([[each.collided for each in pair] for pair in pairs], axis=0)
        records = [twin.record for _, twin in pairs]
        missed = sum(record.clamps.reach for record in records)
        rows.append(
            [
                name,
                *map(with_error, (joints, poses, poses - joints)),
                f'{(joints != poses).sum()} of {scenes}',
                '{} and {}'.format(*collisions),
                f'{missed / sum(record.steps for record in records):.1%}',
                f'{milliseconds_a_row(robot):.2f}',
            ]
        )
    click.echo(tabulate(rows, HEADERS, disable_numparse=True))


if __name__ == '__main__':
    main()
