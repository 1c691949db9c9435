"""Implements `colosseum arena publish`."""

from pathlib import Path

import click

from rc_arena.settings import ArenaSettings
from rc_cli.output.options import arena_argument
from rc_core.errors import UserError


@click.command()
@click.argument('folder', type=click.Path(file_okay=False, path_type=Path))
@arena_argument
@click.option('--no-videos', is_flag=True, help='Leave the videos out.')
def publish(folder: Path, settings: ArenaSettings, no_videos: bool) -> None:
    """Write the public pages to FOLDER, as a site that needs no server."""
    from rc_arena.web.export import export_pages
    from rc_arena.web.schedule import due_edition

    if due_edition(settings).cutoff and not settings.address:
        raise UserError('this arena is shared: give its folder or config, so that its delay holds')
    if cutoff := export_pages(settings, folder, videos=not no_videos).cutoff:
        click.echo(f'Results after {cutoff:%Y-%m-%d %H:%M} UTC are held back.')
    click.echo(f'The pages are at {(folder / "index.html").absolute().as_uri()}')


COMMANDS = (publish,)
