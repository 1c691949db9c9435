"""Serves one scripted policy through the public SDK, as a policy team would."""

import sys

import click
import numpy as np

from rc_core.embodiment import load_embodiment
from rc_core.errors import EXIT_USER_ERROR, UserError
from rc_core.models import unknown
from rc_policy_sdk import serve
from rc_sim.policies.characters import CHARACTERS
from rc_sim.policies.pick_and_place import PickAndPlace
from rc_sim.rigs import find_rig


@click.command()
@click.argument('name')
@click.option('--embodiment', default='so101', show_default=True, help='The simulated robot.')
@click.option('--arena', required=True, metavar='HOST:PORT', help="The arena's address.")
def command(name: str, embodiment: str, arena: str) -> None:
    """Serve the scripted policy NAME until Ctrl-C."""
    try:
        if name not in CHARACTERS:
            raise UserError(unknown('scripted policy', name, CHARACTERS))
        robot = load_embodiment(embodiment)
        serve(
            PickAndPlace(robot, CHARACTERS[name], np.random.default_rng()),
            name=name,
            embodiment=robot.name,
            arena=arena,
            cameras=(find_rig(robot).camera.name,),
            scripted=True,
        )
    except UserError as error:
        click.echo(f'Error: {error}', err=True)
        sys.exit(EXIT_USER_ERROR)


def main() -> None:
    # `ros2 launch` adds arguments for a node, which this is not.
    arguments = [*sys.argv[1:], '--ros-args']
    command(arguments[: arguments.index('--ros-args')])


if __name__ == '__main__':
    main()
