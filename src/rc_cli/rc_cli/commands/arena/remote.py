"""Implements what an organiser's invitation can do from another machine."""

from pathlib import Path

import click

from rc_cli.ledger_options import FILE, reason_option, show_amended
from rc_core.client.connection_check import ANSWER_SECONDS, connected
from rc_core.proto.v1.organisers_pb2 import BackupRequest, Exclusion
from rc_core.proto.v1.organisers_pb2_grpc import OrganisersStub


@click.group()
@click.option('--arena', required=True, metavar='FILE', help="An organiser's invitation.")
@click.pass_context
def remote(context: click.Context, arena: str) -> None:
    """Back up or amend a shared arena's ledger from another machine."""
    context.obj = arena


@remote.command()
@click.argument('destination', type=FILE)
@click.pass_obj
def backup(arena: str, destination: Path) -> None:
    """Download a copy of the ledger to a new file, and verify it."""
    from rc_arena.ledger.backups import new_backup

    with (
        new_backup(destination) as draft,
        connected(arena, 'organiser') as channel,
        draft.open('wb') as file,
    ):
        file.writelines(block.data for block in OrganisersStub(channel).Backup(BackupRequest()))
    click.echo(f'Backed the ledger up to {destination}, and verified it')


@remote.command()
@click.argument('pair')
@reason_option
@click.pass_obj
def exclude(arena: str, pair: str, reason: str) -> None:
    """Take a completed pair out of every ranking."""
    _amend(arena, Exclusion(pair=pair, excluded=True, reason=reason))


@remote.command()
@click.argument('pair')
@reason_option
@click.pass_obj
def restore(arena: str, pair: str, reason: str) -> None:
    """Put an excluded pair back."""
    _amend(arena, Exclusion(pair=pair, excluded=False, reason=reason))


def _amend(arena: str, exclusion: Exclusion) -> None:
    with connected(arena, 'organiser') as channel:
        amended = OrganisersStub(channel).SetExcluded(exclusion, timeout=ANSWER_SECONDS)
    show_amended(exclusion.excluded, amended.pair, amended.excluded_with)


COMMANDS = (remote,)
