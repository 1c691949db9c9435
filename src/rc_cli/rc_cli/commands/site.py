"""`colosseum site`."""

import shlex
from pathlib import Path

import click

_config = click.argument('config', type=click.Path(path_type=Path))


@click.group('site')
def command() -> None:
    """Run a site beside a robot."""


@command.command()
@_config
@click.option('--panel/--no-panel', default=True, help='Open the scoring panel.', show_default=True)
def run(config: Path, panel: bool) -> None:
    """Start the site's nodes, disarmed. Ctrl-C ends them."""
    from rc_cli import supervise
    from rc_cli.config import read_site_config
    from rc_cli.processes import site_processes

    site = read_site_config(config)
    reopen = shlex.join(['colosseum', 'site', 'panel', str(config)])
    click.echo(f'Site {site.name}, disarmed. To open a panel: {reopen}', err=True)
    supervise.run(site_processes(site, panel=panel))


@command.command('panel')
@_config
def open_panel(config: Path) -> None:
    """Open the scoring panel of a site that is running."""
    from rc_cli import supervise
    from rc_cli.config import read_site_config
    from rc_cli.processes import OnExit, panel_process

    supervise.run([panel_process(read_site_config(config), OnExit.END_ALL)])


@command.command()
@_config
def env(config: Path) -> None:
    """Print the exports that let `ros2` and `rqt` join the site's DDS network."""
    from rc_cli.config import read_site_config
    from rc_runtime import dds

    for name, value in dds.environment(read_site_config(config).dds_address()).items():
        click.echo(f'export {name}={shlex.quote(value)}')
