"""`colosseum demo`."""

import signal
from pathlib import Path

import click

DEFAULT_PAIRS = 6


@click.command('demo')
@click.option('--headless', is_flag=True, help='Let a script operate. Implied without a display.')
@click.option('--pairs', type=click.IntRange(min=1), default=DEFAULT_PAIRS, show_default=True)
@click.option('--embodiment', default='so101', show_default=True)
@click.option(
    '--data',
    type=click.Path(file_okay=False, path_type=Path),
    help='Keep the ledger and the journal in this folder, and add to those already there.',
)
@click.option('--json', 'as_json', is_flag=True, help='Print the leaderboard as JSON.')
def command(headless: bool, pairs: int, embodiment: str, data: Path | None, as_json: bool) -> None:
    """Run an arena, a simulated site and four scripted policies."""
    from rc_cli import supervise
    from rc_cli.demo import Demo

    demo = Demo(embodiment, pairs, data, headless)
    processes = demo.processes()
    click.echo(demo.introduction(), err=True)
    interrupted = supervise.run(processes)
    demo.report(as_json)
    if interrupted:
        raise SystemExit(128 + signal.SIGINT)
