"""`colosseum arena publish`."""

from pathlib import Path

import click

from rc_cli.ledger_options import FILE
from rc_core.errors import UserError


@click.command()
@click.argument('folder', type=click.Path(file_okay=False, path_type=Path))
@click.argument('ledger', type=FILE, required=False)
@click.option(
    '--config', type=FILE, help='The arena.yaml, for its ledger, method, store and delay.'
)
@click.option('--no-videos', is_flag=True, help='Leave the videos out.')
def publish(folder: Path, ledger: Path | None, config: Path | None, no_videos: bool) -> None:
    """Write the public pages to FOLDER, as a site that needs no server."""
    from rc_arena.web.export import export_pages
    from rc_arena.web.schedule import due_edition
    from rc_cli.config import read_arena_config

    settings = read_arena_config(config)
    if ledger:
        settings = settings.model_copy(update={'ledger': ledger})
    if due_edition(settings).cutoff and not config:
        raise UserError("this arena is shared: give --config, so that the arena's own delay holds")
    if cutoff := export_pages(settings, folder, videos=not no_videos).cutoff:
        click.echo(f'Results after {cutoff:%Y-%m-%d %H:%M} UTC are held back.')
    click.echo(f'The pages are at {(folder / "index.html").absolute().as_uri()}')


COMMANDS = (publish,)
