"""Defines `colosseum recordings`, which manages the recordings of rollouts."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from tabulate import tabulate

from rc_cli.json_option import json_flag
from rc_core.errors import UserError

if TYPE_CHECKING:
    from rc_runtime.recording_files import Stage
    from rc_trial_manager.journal import JournalledRollout

_config = click.argument('config', type=click.Path(path_type=Path), required=False)
_sim = click.option('--sim', is_flag=True, help="Those that a lab file's simulator made.")


@click.group('recordings')
def command() -> None:
    """See and manage a site's recordings, whether or not the site is running.

    CONFIG is a site's config or a lab file. By default it is lab.yaml in this folder.
    """


@command.command('list')
@_config
@_sim
@json_flag
def list_(config: Path | None, sim: bool, as_json: bool) -> None:
    """Show each recording with its task, score and stage, oldest first. It names no policy."""
    from rc_runtime.recording_files import KEPT_BACK, Stage
    from rc_trial_manager.journal import read_rollouts

    with _site(config, sim) as (folder, stages):
        rollouts = read_rollouts(folder.parent, [path.name for path in stages])
        rows = [
            {
                'rollout': path.name,
                'recorded': f'{datetime.fromtimestamp(_recorded_at(path)):%Y-%m-%d %H:%M}',
                **_result(rollouts.get(path.name)),
                'megabytes': round(_size(path) / 1e6, 1),
                'stage': stage.value,
                'reason': (path / KEPT_BACK).read_text() if stage is Stage.KEPT_BACK else '',
            }
            for path, stage in stages.items()
        ]
    if as_json:
        click.echo(json.dumps({'folder': str(folder), 'recordings': rows}))
    else:
        click.echo(_table(rows) or 'No recordings.')
        click.echo(f'\nEach has a folder in {folder}')


def _result(rollout: 'JournalledRollout | None') -> dict[str, Any]:
    """Describe a rollout's task, and the score that the operator gave it. None is unknown."""
    result = dict.fromkeys(('trial', 'side', 'task', 'ending', 'progress', 'success', 'outcome'))
    if rollout is None:
        return result
    trial, attempt, outcome = rollout
    # A side that was run again has its score for the rollout that finished it.
    standing = trial.standing(attempt.side)
    if standing and standing.id == attempt.id and (score := trial.score(attempt.side)):
        result.update(progress=score.progress, success=score.success)
    return result | {
        'trial': trial.id,
        'side': attempt.side,
        'task': trial.task.instruction,
        'ending': trial.counted_ending(attempt).value,
        'outcome': outcome.value if outcome else 'open',
    }


def _table(rows: list[dict[str, Any]]) -> str:
    headers = 'rollout', 'recorded', 'task', 'side', 'score', 'megabytes', 'stage', 'reason'
    cells = [[(row | {'score': _score(row)})[name] for name in headers] for row in rows]
    return tabulate(cells, headers, disable_numparse=True) if rows else ''


def _score(row: dict[str, Any]) -> str:
    if row['progress'] is None:
        return 'not scored'
    score = 'success' if row['success'] else f'{row["progress"]:.0%}'
    return score if row['outcome'] in ('complete', 'open') else f'{score}, not counted'


@command.command()
@_config
@_sim
def retry(config: Path | None, sim: bool) -> None:
    """Have the site try again to blur the recordings that it kept back."""
    from rc_runtime.recording_files import KEPT_BACK, Stage

    with _site(config, sim) as (_, stages):
        kept = [path for path, stage in stages.items() if stage is Stage.KEPT_BACK]
        for path in kept:
            (path / KEPT_BACK).unlink(missing_ok=True)
    click.echo(f'Recordings that the site will try again, while it runs: {len(kept)}')


@command.command()
@_config
@_sim
@click.option('--keep', default=20, type=click.IntRange(0), show_default=True, help='The newest.')
def free(config: Path | None, sim: bool, keep: int) -> None:
    """Delete the site's copies of recordings that the arena has confirmed."""
    from rc_runtime.recording_files import Stage

    with _site(config, sim) as (_, stages):
        older = list(stages)[: max(0, len(stages) - keep)]
        _delete([path for path in older if stages[path] is Stage.UPLOADED])


@command.command()
@click.argument('config', type=click.Path(path_type=Path))
@_sim
@click.argument('rollouts', nargs=-1, required=True)
@click.confirmation_option(prompt='The arena may have no copy of these. Delete them?')
def delete(config: Path, sim: bool, rollouts: tuple[str, ...]) -> None:
    """Delete these recordings at the site, uploaded or not. Their scores stand."""
    with _site(config, sim) as (folder, stages):
        paths = {path.name: path for path in stages}
        if missing := [rollout for rollout in rollouts if rollout not in paths]:
            raise UserError(f'{folder} has no recording of {missing[0]}')
        _delete([paths[rollout] for rollout in set(rollouts)])


@contextmanager
def _site(config: Path | None, sim: bool) -> Iterator[tuple[Path, dict[Path, 'Stage']]]:
    """Its folder of recordings, and the stage of each, oldest first."""
    from rc_runtime.recording_files import Stage, recordings_folder, stage

    folder = recordings_folder(_site_folder(config, sim))
    try:
        stages = {path: stage(path) for path in folder.glob('[!.]*')}
        paths = sorted((p for p in stages if stages[p] is not Stage.EMPTY), key=_recorded_at)
        yield folder, {path: stages[path] for path in paths}
    except OSError as error:
        raise UserError(f'cannot use {error.filename}: {error.strerror}') from None


def _site_folder(config: Path | None, sim: bool) -> Path:
    from rc_cli.lab.lab_file import read_lab
    from rc_cli.lab.sites import lab_site, read_site
    from rc_cli.lab_location import LAB_NAME, is_lab_file

    if config is None and not Path(LAB_NAME).exists():
        raise UserError(f"there is no {LAB_NAME} here: name a lab file or a site's config")
    config = config or Path(LAB_NAME)
    if not sim:
        return read_site(config).folder
    if not is_lab_file(config):
        raise UserError(f'--sim is for a lab file, and {config} is none')
    return lab_site(read_lab(config), simulated=True).folder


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
