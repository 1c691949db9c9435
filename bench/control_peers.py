"""What runs beside the site in the control benchmark: its policies, and a bare timer."""

import time

import click
import numpy as np

from rc_policy_sdk import serve
from rc_runtime.process import PRIORITY, run_node, use_real_time_priority
from rc_runtime.scheduling import every

EMBODIMENT = 'yam'
RATE = 30


@click.group()
def main():
    pass


@main.command()
@click.argument('name')
@click.argument('arena')
def policy(name, arena):
    def swing(observation):
        robot = observation.robot
        steps = observation.step + np.arange(1, 16)[:, None]
        reach = 0.0 if observation.instruction == 'rest' else 0.4
        arm = np.array(robot.kinds) == 'arm'
        return robot.home + arm * reach * (1 - np.cos(steps / 12))

    serve(swing, name=name, embodiment=EMBODIMENT, arena=arena)


@main.command()
@click.argument('name')
@click.argument('arena')
@click.argument('embodiment')
def wild(name, arena, embodiment):
    random = np.random.default_rng(list(name.encode()))

    def jump(observation):
        robot = observation.robot
        return np.tile(random.uniform(robot.lower, robot.upper), (RATE, 1))

    serve(jump, name=name, embodiment=embodiment, arena=arena)


@main.command()
@click.argument('ticks', type=click.File('w'))
def timer(ticks):
    def wire(node):
        every(node, 1 / RATE, lambda: print(time.time(), file=ticks))
        use_real_time_priority(node, PRIORITY + 1)  # as the safety monitor has
        return ticks

    run_node('bare_timer', wire)


if __name__ == '__main__':
    main()
