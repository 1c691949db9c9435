"""Backs a ledger up, and puts a backup back."""

from pathlib import Path

import click

from rc_cli.ledger_options import FILE, ledger_argument


@click.command()
@click.argument('destination', type=FILE)
@ledger_argument
def backup(destination: Path, ledger: Path) -> None:
    """Copy the ledger to a new file, and verify it. The arena may be running."""
    from rc_arena.ledger.backups import back_up

    back_up(ledger, destination)
    click.echo(f'Backed {ledger} up to {destination}, and verified it')


@click.command()
@click.argument('source', metavar='BACKUP', type=FILE)
@ledger_argument
@click.option('--accept-loss', is_flag=True, help='Go on even if the ledger cannot be read.')
def recover(source: Path, ledger: Path, accept_loss: bool) -> None:
    """Put a backup in the ledger's place, with the arena stopped.

    Invitations, revocations, exclusions and other decisions since the backup are carried over.
    Sites send their trials again.
    """
    from rc_arena.ledger.restore import describe_loss, put_back

    recovery = put_back(source, ledger, accept_loss=accept_loss)
    click.echo(f'Put {source} in the place of {ledger}')
    click.echo('Trials since the backup return as their sites connect to the running arena.')
    if recovery.set_aside:
        click.echo(f'The earlier files are in {recovery.set_aside}')
    if recovery.carried:
        counts = ', '.join(f'{table} {count}' for table, count in recovery.carried.items())
        click.echo(f'Rows carried over: {counts}')
    if recovery.unreadable:
        click.echo(f'Warning: {describe_loss(recovery)}', err=True)


COMMANDS = backup, recover
