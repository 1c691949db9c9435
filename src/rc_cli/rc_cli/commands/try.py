"""Defines `colosseum try`."""  # noqa: N999 - a command is named by its module

import sys
from contextlib import ExitStack, closing, redirect_stdout
from importlib.util import find_spec
from pathlib import Path

import click

from rc_cli.json_option import json_flag
from rc_core.errors import UserError
from rc_policy_sdk.check.task_options import pose_option, read_pose, timeout_option, timeout_steps
from rc_policy_sdk.output_hold import redirected
from rc_policy_sdk.seeding import MOST_SEED
from rc_policy_sdk.sources import Source, source_options


@click.command('try')
@source_options
@click.option('--rollouts', type=click.IntRange(min=1), default=1, show_default=True)
@click.option(
    '--seed',
    type=click.IntRange(0, MOST_SEED),
    default=0,
    show_default=True,
    help="Sets the first rollout's scene and random numbers. Each further rollout adds 1.",
)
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
@json_flag
def command(
    source: Source,
    rollouts: int,
    seed: int,
    pose: str | None,
    timeout: float | None,
    steps: int | None,
    environment: str | None,
    out: Path,
    as_json: bool,
) -> None:
    """Try a policy on a simulated robot, with no arena."""
    if find_spec('rc_sim') is None:
        raise UserError(
            'this command needs the simulator: run it from the full build, as the README shows. '
            f'To have the policy run here, add --environment {sys.executable}'
        )
    from rc_cli.output.tables import show_json
    from rc_cli.tryout import try_entry
    from rc_policy_sdk.environments import Environment

    if steps and timeout is not None:
        raise UserError('give --timeout or --steps, not both')
    if seed + rollouts - 1 > MOST_SEED:
        raise UserError(f"the last rollout's seed must be at most {MOST_SEED}: lower --seed")
    seeds, tried = range(seed, seed + rollouts), []
    with ExitStack() as stack:
        if as_json:  # all else goes to standard error, with what a policy or its process prints
            stack.enter_context(redirected(2))
            stack.enter_context(redirect_stdout(sys.stderr))
        if environment:
            entries = stack.enter_context(closing(Environment(environment))).entries(source)
        else:
            entries = source.entries()
        for entry in entries:
            robot = source.robot(entry).with_cameras(entry.cameras)
            start = read_pose(pose, robot) if pose else None
            max_steps = steps or timeout_steps(timeout, robot)
            tried.append(try_entry(entry, robot, seeds, start, max_steps, out, click.echo))
            for line in tried[-1].lines():
                click.echo(f'  {line}')
    if as_json:
        show_json({'policies': [each.as_dict() for each in tried]})
    if any(rollout.failed for each in tried for rollout in each.rollouts):
        raise SystemExit(1)
