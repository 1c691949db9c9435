"""Defines `colosseum try`."""  # noqa: N999 - a command is named by its module

import sys
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path

import click

from rc_core.errors import UserError
from rc_policy_sdk.check.task_options import pose_option, read_pose, timeout_option, timeout_steps
from rc_policy_sdk.sources import Source, source_options


@click.command('try')
@source_options
@click.option('--rollouts', type=click.IntRange(min=1), default=1, show_default=True)
@pose_option
@timeout_option
@click.option('--steps', type=click.IntRange(1, 10_000), help='The timeout in steps, instead.')
@click.option(
    '--environment',
    metavar='PYTHON',
    help="Run the policy in another environment, such as LeRobot's: its Python or its folder.",
)
@click.option(
    '--out',
    type=click.Path(file_okay=False, path_type=Path),
    default='colosseum-try',
    show_default=True,
    help="Where to save each rollout's film, and its first images as the model received them.",
)
def command(
    source: Source,
    rollouts: int,
    pose: str | None,
    timeout: float | None,
    steps: int | None,
    environment: str | None,
    out: Path,
) -> None:
    """Try a policy on a simulated robot, with no arena."""
    if find_spec('rc_sim') is None:
        raise UserError(
            'this command needs the simulator: run it from the full build, as the README shows. '
            f'To have the policy run here, add --environment {sys.executable}'
        )
    from rc_cli.tryout import try_entry
    from rc_policy_sdk.environments import Environment

    if steps and timeout is not None:
        raise UserError('give --timeout or --steps, not both')
    ran = []
    with ExitStack() as stack:
        if environment:
            entries = stack.enter_context(closing(Environment(environment))).entries(source)
        else:
            entries = source.entries()
        for entry in entries:
            robot = source.robot(entry).with_cameras(entry.cameras)
            start = read_pose(pose, robot) if pose else None
            max_steps = steps or timeout_steps(timeout, robot)
            ran.append(try_entry(entry, robot, range(rollouts), start, max_steps, out, click.echo))
    if not all(ran):
        raise SystemExit(1)
