"""Defines `colosseum dataset export`."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, TypeVar

import click

from rc_cli.json_option import json_flag
from rc_cli.ledger_options import FILE_OR_FOLDER, LEDGER_DEFAULT, find_settings
from rc_cli.output.held_trials import tell_held_afterwards
from rc_cli.share_option import Share
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_ranking.trials import KINDS

_T = TypeVar('_T')
_LINES_OF_PROGRESS = 10  # in a file, where no line can be drawn again


def _read_size(_: object, __: object, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r'\s*(\d{1,9})\s*[xX\u00d7]\s*(\d{1,9})\s*', text)):
        raise click.BadParameter('give the width and the height, such as 320x240.')
    return int(found[1]), int(found[2])


def _as_moment(_: object, __: object, day: datetime | None) -> datetime | None:
    return day and day.replace(tzinfo=timezone.utc)


@click.command('export', epilog=LEDGER_DEFAULT)
@click.argument('folder', type=FILE_OR_FOLDER)
@click.argument('ledger', type=FILE_OR_FOLDER, required=False)
@click.option('--policy', 'policies', multiple=True, help="Only this policy's. May be repeated.")
@click.option('--task', 'tasks', multiple=True, help='Only this task, or card. May be repeated.')
@click.option('--success/--failure', default=None, help='Only successes, or only failures.')
@click.option('--min-progress', type=Share(), default=0.0, help='Only with this progress or more.')
@click.option('--met', multiple=True, metavar='CONDITION', help='Only where this was met.')
@click.option('--unmet', multiple=True, metavar='CONDITION', help='Only where this was not met.')
@click.option('--site', 'sites', multiple=True, help="Only this site's. May be repeated.")
@click.option('--embodiment', metavar='NAME', help="Only this robot's.")
@click.option(
    '--since',
    type=click.DateTime(['%Y-%m-%d', '%Y-%m-%dT%H:%M', '%Y-%m-%d %H:%M']),
    callback=_as_moment,
    metavar='TIME',
    help='Only from then on, in UTC, such as 2026-03-01.',
)
@click.option(
    '--kind',
    'kinds',
    multiple=True,
    type=click.Choice(KINDS),
    help="Only such trials.  [default: a real robot's if there are any, or else simulated]",
)
@click.option(
    '--profile',
    'profile_name',
    help="The units, the cameras' names and the kind of action.  "
    '[default: so101_degrees for the SO-101, or else SI]',
)
@click.option(
    '--action',
    type=click.Choice(['asked', 'sent']),
    default='asked',
    show_default=True,
    help='What the policy asked for, or what the safety monitor sent to the robot.',
)
@click.option('--camera', 'cameras', multiple=True, help='Only this camera. May be repeated.')
@click.option('--size', callback=_read_size, metavar='WxH', help='Fit all frames to this size.')
@click.option('--fps', type=click.IntRange(min=1), help="Frames a second.  [default: the robot's]")
@click.option('--robot-type', help="The dataset's robot_type.  [default: the robot's name]")
@click.option(
    '--codec', type=click.Choice(['h264', 'av1', 'lossless']), default='h264', show_default=True
)
@json_flag
def export(
    folder: Path, ledger: Path | None, profile_name: str | None, as_json: bool, **options: Any
) -> None:
    """Write scored rollouts to the new FOLDER as a LeRobot v3.0 dataset, an episode each.

    A part of a task's or a condition's text is enough, if only one has it.
    """
    from rc_arena.results import read_rollout_table
    from rc_cli.export.dataset import (
        PROFILE_FILE,
        describe_cameras,
        describe_left_out,
        export_dataset,
    )
    from rc_cli.export.episodes import Format
    from rc_cli.export.selection import Selection
    from rc_cli.export.values import default_profile
    from rc_policy_sdk.profiles.profile import load_profile

    form = Format(**{field.name: options.pop(field.name) for field in fields(Format)})
    selection, profile = Selection(**options), load_profile(profile_name) if profile_name else None
    if profile:
        robot = load_embodiment(profile.embodiment).name
        if selection.embodiment not in (None, robot):
            raise UserError(f'the profile is for {robot}, not {selection.embodiment}')
        selection = replace(selection, embodiment=robot)
    settings = find_settings(ledger)
    tell_held_afterwards(settings.ledger)
    rollouts, notes = selection.apply(read_rollout_table(settings))
    profile = profile or default_profile(rollouts[0].embodiment)
    done = export_dataset(folder, settings, rollouts, profile, form, _with_progress)

    notes += [
        f'The camera {camera} gave only {rate:.0f} new pictures a second, so its frames repeat.'
        for camera, rate in done.slow_cameras.items()
    ]
    for note in filter(None, [*notes, describe_left_out(done.left_out)]):
        click.echo(note, err=True)
    if as_json:
        counts = {'episodes': done.episodes, 'frames': done.frames, 'fps': done.layout.fps}
        paths = {'folder': str(folder), 'profile': str(folder / PROFILE_FILE)}
        click.echo(json.dumps(paths | counts | {'left_out': done.left_out}))
        return
    kinds = ' and '.join(sorted({each.kind for each in rollouts}))
    click.echo(
        f'Episodes in {folder}: {done.episodes}, from {kinds} trials, with {done.frames:,} frames '
        f'at {done.layout.fps:g} a second.\n'
        f'Cameras: {describe_cameras(done.layout)}. Units: {profile.units}. '
        f'Actions: {profile.action_space}, as {form.action}.\n'
        f'Serve a checkpoint that is trained on it with the profile {folder / PROFILE_FILE}'
    )


def _with_progress(items: Sequence[_T], word: str) -> Iterator[_T]:
    total, live = len(items), sys.stderr.isatty()
    for done, item in enumerate(items, 1):
        yield item
        line = f'{word} {done} of {total} rollouts'
        if live:
            click.echo(f'\r{line}', err=True, nl=done == total)
        elif done == total or done % max(total // _LINES_OF_PROGRESS, _LINES_OF_PROGRESS) == 0:
            click.echo(line, err=True)
