"""Defines `colosseum demo`, which runs an arena and a simulated site on one machine."""

import signal
from pathlib import Path

import click

from rc_core.records import FINE_TUNE_TRACK, MOST_SIDES, OPEN_TRACK

DEFAULT_SCENES = 3
DEFAULT_TRIALS = 3


@click.command('demo')
@click.option('--headless', is_flag=True, help='Let a script operate. Implied without a display.')
@click.option(
    '--track',
    type=click.Choice([OPEN_TRACK, FINE_TUNE_TRACK]),
    default=OPEN_TRACK,
    show_default=True,
)
@click.option(
    '--scenes',
    type=click.IntRange(min=1),
    help=f'How many trials, in the open track.  [default: {DEFAULT_SCENES}]',
)
@click.option(
    '--sides',
    type=click.IntRange(2, MOST_SIDES),
    help='How many policies run on each scene.  [default: the arena chooses]',
)
@click.option('--pairs', type=click.IntRange(min=1), help='Short for --scenes N --sides 2.')
@click.option(
    '--trials',
    type=click.IntRange(1, 1000),
    help=f'Of each policy, in the fine-tune track.  [default: {DEFAULT_TRIALS}]',
)
@click.option('--embodiment', default='so101', show_default=True)
@click.option(
    '--data',
    type=click.Path(file_okay=False, path_type=Path),
    help='Keep the ledger and the journal in this folder, and add to those already there.',
)
@click.option('--json', 'as_json', is_flag=True, help='Print the result as JSON.')
def command(
    headless: bool,
    track: str,
    scenes: int | None,
    sides: int | None,
    pairs: int | None,
    trials: int | None,
    embodiment: str,
    data: Path | None,
    as_json: bool,
) -> None:
    """Run an arena, a simulated site and four scripted policies."""
    from rc_cli.demo import FineTuneDemo, OpenTrackDemo
    from rc_cli.deploy import supervise

    for_the_other_track = trials if track == OPEN_TRACK else scenes or sides or pairs
    if for_the_other_track:
        raise click.UsageError(
            '--scenes, --sides and --pairs are for the open track, and --trials for '
            '--track fine-tune'
        )
    if pairs and (scenes or sides):
        raise click.UsageError('--pairs N is short for --scenes N --sides 2: give one or the other')
    if pairs:
        scenes, sides = pairs, 2
    demo = (
        OpenTrackDemo(embodiment, scenes or DEFAULT_SCENES, sides, data, headless)
        if track == OPEN_TRACK
        else FineTuneDemo(embodiment, trials or DEFAULT_TRIALS, data, headless)
    )
    processes = demo.processes()
    click.echo(demo.introduction(), err=True)
    interrupted = supervise.run(processes)
    demo.report(as_json)
    if interrupted:
        raise SystemExit(128 + signal.SIGINT)
