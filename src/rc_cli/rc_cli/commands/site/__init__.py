"""Implements `colosseum site`."""

import shlex
import sys
from contextlib import closing
from pathlib import Path

import click

from rc_cli.commands.site.operate import operate
from rc_core.errors import UserError

_config = click.argument('config', type=click.Path(path_type=Path))


@click.group('site')
def command() -> None:
    """Set up, check and run a site beside a robot."""


@command.command()
@click.argument('config', type=click.Path(path_type=Path), default='site.yaml')
@click.option('--embodiment', required=True, help='so101, droid, yam, g1, or an embodiment file.')
@click.option('--backend', required=True, help='ros2_control, feetech, i2rt, unitree or sim.')
@click.option('--name', help="The site's name at the arena.  [default: the embodiment's]")
@click.option(
    '--arena', metavar='FILE', help='Your invitation to a shared arena. It names the site.'
)
def init(config: Path, embodiment: str, backend: str, name: str | None, arena: str | None) -> None:
    """Write a commented config, by default to site.yaml. It never overwrites one."""
    from rc_cli.commands.site.config_template import write_site_config

    write_site_config(config, embodiment, backend, name, arena)
    then = shlex.join(['colosseum', 'site', 'check', str(config)])
    click.echo(f'Wrote {config}. Fill it in, then run: {then}')


@command.command()
@_config
@click.option('--confirm-cameras', is_flag=True, help='Confirm that each picture fits its label.')
@click.option(
    '--confirm-wrist', is_flag=True, help="Confirm that an SO-101's wrist is turned as drawn."
)
def check(config: Path, confirm_cameras: bool, confirm_wrist: bool) -> None:
    """Check the robot, its workspace, cameras, computer and arena. Nothing moves."""
    from rc_cli.commands.site.checks import check_site
    from rc_cli.deploy.config import read_site_config
    from rc_core.verdicts import FAIL

    def confirms_cameras(pictures: list[Path]) -> bool:
        return confirm_cameras or (
            sys.stdin.isatty()
            and all(
                click.confirm(f'Open {picture}. Is it from the {picture.stem} camera?')
                for picture in pictures
            )
        )

    def confirms_wrist(question: str) -> bool:
        return confirm_wrist or (sys.stdin.isatty() and click.confirm(question))

    site = read_site_config(config, check_arena=False)
    failures = 0
    for verdict in check_site(site, confirms_cameras, confirms_wrist):
        click.echo(verdict)
        failures += verdict.level == FAIL
    if failures:
        raise click.ClickException(f'{failures} of the checks failed')
    click.echo(f'Ready: {shlex.join(["colosseum", "site", "run", str(config)])}')


@command.command()
@_config
@click.option('--panel/--no-panel', default=True, help='Open the scoring panel.', show_default=True)
def run(config: Path, panel: bool) -> None:
    """Start the site's nodes, disarmed. Ctrl-C ends them."""
    from rc_cli.deploy import supervise
    from rc_cli.deploy.config import read_site_config
    from rc_cli.deploy.processes import site_processes

    site = read_site_config(config)
    processes = site_processes(site, panel=panel)
    reopen = shlex.join(['colosseum', 'site', 'panel', str(config)])
    click.echo(f'Site {site.name}, disarmed. To open a panel: {reopen}', err=True)
    supervise.run(processes)


@command.command('panel')
@_config
def open_panel(config: Path) -> None:
    """Open the scoring panel of a site that is running."""
    from rc_cli.deploy import supervise
    from rc_cli.deploy.config import read_site_config
    from rc_cli.deploy.processes import OnExit, panel_process

    supervise.run([panel_process(read_site_config(config), OnExit.END_ALL)])


@command.command()
@_config
@click.option('--yes', is_flag=True, help='Confirm that the arm is parked or supported.')
def release(config: Path, yes: bool) -> None:
    """Make an SO-101 limp, so that it can be moved by hand. The site must be stopped."""
    from rc_cli.commands.site.checks import is_running
    from rc_cli.deploy.config import read_site_config
    from rc_core.backend import Connection, Releasable, RobotError, backend_options, find_backend

    site = read_site_config(config, check_arena=False)
    backend_class = find_backend(site.backend)
    if not issubclass(backend_class, Releasable):
        raise UserError(
            f"the {site.backend} backend cannot make an arm limp: use the robot's own controls"
        )
    if not yes:
        question = 'The arm will fall, and drop what it holds. Is it parked or supported?'
        click.confirm(question, abort=True)
    if is_running(site):
        raise UserError('the site is running: press Park in its panel, and then stop the site')
    options = backend_options(site.backend, site.backend_options)
    try:
        with closing(backend_class(Connection(site.robot(), options))) as backend:
            backend.release()
    except RobotError as error:
        raise UserError(str(error)) from None
    click.echo('The arm is limp. It stays so until the site next moves it.')


@command.command()
@_config
def env(config: Path) -> None:
    """Print the exports that let `ros2` and `rqt` join the site's DDS network."""
    from rc_cli.deploy.config import read_site_config

    for name, value in read_site_config(config).dds_environment().items():
        click.echo(f'export {name}={shlex.quote(value)}')


command.add_command(operate)
