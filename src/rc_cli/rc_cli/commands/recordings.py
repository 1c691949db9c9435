"""Defines `colosseum recordings`, which manages the recordings of rollouts."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click
from tabulate import tabulate

from rc_cli.json_option import json_flag
from rc_core.errors import UserError

if TYPE_CHECKING:
    from rc_runtime.recording_files import Stage

_config = click.argument('config', type=click.Path(path_type=Path))


@click.group('recordings')
def command() -> None:
    """See and manage a site's recordings, whether or not the site is running."""


@command.command('list')
@_config
@json_flag
def list_(config: Path, as_json: bool) -> None:
    """Show each recording and how far it has come, oldest first."""
    from rc_runtime.recording_files import KEPT_BACK, Stage

    with _site(config) as (folder, stages):
        rows = [
            {
                'rollout': path.name,
                'recorded': f'{datetime.fromtimestamp(_recorded_at(path)):%Y-%m-%d %H:%M}',
                'megabytes': round(_size(path) / 1e6, 1),
                'stage': stage.value,
                'reason': (path / KEPT_BACK).read_text() if stage is Stage.KEPT_BACK else '',
            }
            for path, stage in stages.items()
        ]
    if as_json:
        click.echo(json.dumps({'folder': str(folder), 'recordings': rows}))
    else:
        click.echo(tabulate(rows, 'keys', disable_numparse=True) or 'No recordings.')
        click.echo(f'\nEach has a folder in {folder}')


@command.command()
@_config
def retry(config: Path) -> None:
    """Have the site try again to blur the recordings that it kept back."""
    from rc_runtime.recording_files import KEPT_BACK, Stage

    with _site(config) as (_, stages):
        kept = [path for path, stage in stages.items() if stage is Stage.KEPT_BACK]
        for path in kept:
            (path / KEPT_BACK).unlink(missing_ok=True)
    click.echo(f'Recordings that the site will try again, while it runs: {len(kept)}')


@command.command()
@_config
@click.option('--keep', default=20, type=click.IntRange(0), show_default=True, help='The newest.')
def free(config: Path, keep: int) -> None:
    """Delete the site's copies of recordings that the arena has confirmed."""
    from rc_runtime.recording_files import Stage

    with _site(config) as (_, stages):
        older = list(stages)[: max(0, len(stages) - keep)]
        _delete([path for path in older if stages[path] is Stage.UPLOADED])


@command.command()
@_config
@click.argument('rollouts', nargs=-1, required=True)
@click.confirmation_option(prompt='The arena may have no copy of these. Delete them?')
def delete(config: Path, rollouts: tuple[str, ...]) -> None:
    """Delete these recordings at the site, uploaded or not. Their scores stand."""
    with _site(config) as (folder, stages):
        paths = {path.name: path for path in stages}
        if missing := [rollout for rollout in rollouts if rollout not in paths]:
            raise UserError(f'{folder} has no recording of {missing[0]}')
        _delete([paths[rollout] for rollout in set(rollouts)])


@contextmanager
def _site(config: Path) -> Iterator[tuple[Path, dict[Path, 'Stage']]]:
    """Its folder of recordings, and the stage of each, oldest first."""
    from rc_cli.deploy.config import read_site_config
    from rc_runtime.recording_files import Stage, recordings_folder, stage

    folder = recordings_folder(read_site_config(config).folder)
    try:
        stages = {path: stage(path) for path in folder.glob('[!.]*')}
        paths = sorted((p for p in stages if stages[p] is not Stage.EMPTY), key=_recorded_at)
        yield folder, {path: stages[path] for path in paths}
    except OSError as error:
        raise UserError(f'cannot use {error.filename}: {error.strerror}') from None


def _files(path: Path) -> list[os.stat_result]:
    """A running site may be renaming them."""
    found = []
    for file in path.iterdir():
        with suppress(FileNotFoundError):
            found.append(file.stat())
    return found


def _recorded_at(path: Path) -> float:
    return min((file.st_mtime for file in _files(path)), default=0.0)


def _size(path: Path) -> int:
    return sum(file.st_size for file in _files(path))


def _delete(paths: list[Path]) -> None:
    size = sum(map(_size, paths))
    for path in paths:
        shutil.rmtree(path)
    click.echo(f'Recordings deleted: {len(paths)}, of {size / 1e6:,.1f} MB')
