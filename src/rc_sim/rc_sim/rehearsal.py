"""Measures the scripted policies' skill, in offline rollouts."""

from contextlib import closing

import click
import numpy as np
from tabulate import tabulate

from rc_core.backend import Frame
from rc_core.embodiment import Embodiment, load_embodiment
from rc_core.wire import decode_frame, encode_frame
from rc_policy_sdk.policy import Policy
from rc_sim.cameras import Cameras
from rc_sim.offline.relay import LocalRelay
from rc_sim.offline.rollout import RolloutResult, run_rollout
from rc_sim.offline.site import OfflineSite
from rc_sim.policies.characters import CHARACTERS
from rc_sim.policies.pick_and_place import PickAndPlace
from rc_sim.roster import POLICIES
from rc_sim.world import World


def scripted_policy(embodiment: Embodiment, name: str, seed: int) -> PickAndPlace:
    """Makes a policy whose errors follow from the seed of its scene."""
    return PickAndPlace(embodiment, CHARACTERS[name], np.random.default_rng([seed, 1]))


def rehearse(site: OfflineSite, cameras: Cameras, policy: Policy) -> RolloutResult:
    """Runs a policy on a started site, until the timeout of the simulator's task."""

    def take_pictures() -> dict[str, Frame]:
        frames = cameras.render(site.world.snapshot())
        return {name: decode_frame(encode_frame(frame)) for name, frame in frames.items()}

    relay = LocalRelay(policy, site.robot, take_pictures, site.world.rig.timeout_steps)
    result = run_rollout(site, relay)
    if relay.error:
        raise relay.error
    return result


@click.command()
@click.option('--embodiment', type=click.Choice(list(POLICIES)), default='so101')
@click.option('--seeds', type=click.IntRange(min=1), default=60, show_default=True)
def main(embodiment: str, seeds: int) -> None:
    """Measure each scripted policy's skill."""
    robot = load_embodiment(embodiment)
    world = World(robot)
    rows = []
    with closing(Cameras(world.model, [world.rig.camera.name])) as cameras:
        for name in POLICIES[embodiment]:
            figures = []
            for seed in range(seeds):
                site = OfflineSite.in_scene(robot, seed)
                result = rehearse(site, cameras, scripted_policy(robot, name, seed))
                success = result.progress == 1
                figures.append((success, result.progress, result.record.steps, result.collided))
            rows.append([name, *np.mean(figures, axis=0)])
    click.echo(
        tabulate(rows, ['policy', 'success', 'progress', 'steps', 'collided'], floatfmt='.2f')
    )


if __name__ == '__main__':
    main()
