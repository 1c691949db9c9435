"""Defines `colosseum try`."""  # noqa: N999 - a command is named by its module

from pathlib import Path

import click

from rc_policy_sdk.sources import Source, source_options


@click.command('try')
@source_options
@click.option('--rollouts', type=click.IntRange(min=1), default=1, show_default=True)
@click.option('--steps', type=click.IntRange(1, 10_000), default=800, show_default=True)
@click.option(
    '--out',
    type=click.Path(file_okay=False, path_type=Path),
    default='colosseum-try',
    show_default=True,
    help="Where to save each rollout's film, and its first images as the model received them.",
)
def command(source: Source, rollouts: int, steps: int, out: Path) -> None:
    """Try a policy on a simulated robot, with no arena."""
    from rc_cli.tryout import try_entry

    ran = [
        try_entry(entry, source.robot(entry), range(rollouts), steps, out, click.echo)
        for entry in source.entries()
    ]
    if not all(ran):
        raise SystemExit(1)
