"""Defines `colosseum lab`, which takes one lab from its checkpoints to a report."""

import signal
from pathlib import Path

import click

from rc_cli.json_option import json_flag
from rc_cli.lab_location import LAB_NAME
from rc_cli.ledger_options import FILE


@click.group('lab')
def command() -> None:
    """Compare checkpoints in one lab, from one file."""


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
    from rc_cli.lab.lab_file import read_lab
    from rc_cli.lab.run import LabRun

    lab = LabRun(read_lab(file), simulated=sim, unattended=unattended)
    if lab.run(afresh=new_question, as_json=as_json):
        raise SystemExit(128 + signal.SIGINT)
