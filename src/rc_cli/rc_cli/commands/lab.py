"""Defines `colosseum lab`, which takes one lab from its checkpoints to a report."""

import shlex
import signal
import sys
from functools import partial
from pathlib import Path

import click

from rc_cli.json_option import json_flag
from rc_cli.lab_location import LAB_NAME
from rc_cli.ledger_options import FILE
from rc_core.yaml_files import names_a_yaml_file


@click.group('lab')
def command() -> None:
    """Compare checkpoints in one lab, from one file."""


@command.command()
@click.argument('checkpoints', metavar='CHECKPOINT...', nargs=-1, required=True)
@click.option('--profile', metavar='NAME|FILE', help='Their units, such as so101_degrees.')
@click.option(
    '--environment', metavar='PYTHON', help="LeRobot's environment: its Python or folder."
)
@click.option('--output', '-o', type=FILE, default=LAB_NAME, show_default=True)
def init(
    checkpoints: tuple[str, ...], profile: str | None, environment: str | None, output: Path
) -> None:
    """Write a lab file for LeRobot checkpoints, oldest first. It never overwrites one."""
    from rc_cli.lab.lab_file import MOST_POLICIES
    from rc_cli.lab.template import write_lab_file

    if len(checkpoints) > MOST_POLICIES:
        raise click.UsageError(f'give {MOST_POLICIES} checkpoints at most')
    if not names_a_yaml_file(output):
        raise click.UsageError("a lab file's name ends in .yaml")
    write_lab_file(output, checkpoints, profile, environment, _choose_units, click.echo)
    file = [] if output == Path(LAB_NAME) else [str(output)]
    then = shlex.join(['colosseum', 'lab', 'run', *file])
    click.echo(f'Wrote {output}. `{then}` opens the panel; with --unattended, a script operates.')


def _choose_units(profiles: dict[str, str]) -> str | None:
    if not sys.stdin.isatty():
        return None
    click.echo('The training data could be in any of these units.')
    for name, words in profiles.items():
        click.echo(f'  {name}: {words}')
    return str(click.prompt('Which is it', type=click.Choice(list(profiles)), show_choices=False))


@command.command()
@click.argument('file', type=FILE, default=LAB_NAME)
@click.option('--sim', is_flag=True, help="Put the simulator in the place of the file's robot.")
@click.option('--unattended', is_flag=True, help='Let a script operate. It implies --sim.')
@click.option('--new-question', is_flag=True, help='End the open question, and count from zero.')
@json_flag
def run(file: Path, sim: bool, unattended: bool, new_question: bool, as_json: bool) -> None:
    """Start the arena, the site, the policies and the panel, and ask the question in FILE.

    FILE is ./lab.yaml by default. Run it again to go on. It ends with the answer and a report.
    """
    from rc_cli.commands.report import write_ledger_report
    from rc_cli.lab.conclusion import conclude
    from rc_cli.lab.lab_file import read_lab
    from rc_cli.lab.run import LabRun

    lab = read_lab(file)
    at_the_end = partial(conclude, lab, write_ledger_report, as_json)
    if LabRun(lab, simulated=sim, unattended=unattended).run(
        afresh=new_question, conclude=at_the_end
    ):
        raise SystemExit(128 + signal.SIGINT)
