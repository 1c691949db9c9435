"""Founds a shared arena, and lets people in and out."""

import json
import shlex
from pathlib import Path
from typing import get_args

import click

from rc_arena.settings import read_settings
from rc_cli.json_option import json_flag
from rc_cli.ledger_options import FILE, FILE_OR_FOLDER, ledger_argument, reason_option, table
from rc_core.client.address import Address
from rc_core.client.invitations import Role
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.wire import DEFAULT_ARENA

_JOINING = {
    'site': 'colosseum site init --arena {} --embodiment ... --backend ...',
    'policy': 'colosseum-policy serve --arena {} ...',
    'organiser': 'colosseum arena remote --arena {} ...',
}


@click.command()
@click.argument('folder', type=click.Path(file_okay=False, path_type=Path))
@click.option('--host', required=True, help='The name or IP address that others connect to.')
@click.option(
    '--port',
    type=click.IntRange(1, 65535),
    default=Address.parse(DEFAULT_ARENA).port,
    show_default=True,
)
@click.option('--organisation', default='organisers', show_default=True, help='Your own.')
@click.option('--certificate', type=FILE, help='Yours, with its chain. Else the arena makes a CA.')
@click.option('--key', type=FILE, help="That certificate's key.")
@click.option('--authority', type=FILE, help="That certificate's CA, unless it is a public one.")
def init(folder: Path, host: str, port: int, organisation: str, **files: Path | None) -> None:
    """Make a shared arena in FOLDER: config, ledger, certificates and your own invitation."""
    from rc_arena.ledger.tokens import Holder
    from rc_arena.members.setup import found_arena

    given = {name: path for name, path in files.items() if path}
    if given and not {'certificate', 'key'} <= given.keys():
        raise UserError('give both --certificate and --key, or neither and no --authority')
    address = f'[{host.strip("[]")}]:{port}' if host.count(':') > 1 else f'{host}:{port}'
    if not Address.is_written(address):
        raise UserError(
            f'--host takes a bare name or IP address, not {host!r}; a port goes in --port'
        )
    fields = {'role': 'organiser', 'organisation': organisation, 'name': organisation}
    found_arena(folder, address, parse(Holder, fields), given)
    quoted = shlex.quote(str(folder))
    click.echo(
        f'Made an arena for {address} in {folder}. Next:\n'
        f'  colosseum arena run {quoted}\n'
        f'  colosseum arena invite site ORGANISATION --supervises --in {quoted} -o FILE\n'
        f'  colosseum arena invite policy ORGANISATION --in {quoted} -o FILE'
    )


@click.command()
@click.argument('role', type=click.Choice(get_args(Role)))
@click.argument('organisation')
@click.argument('name', required=False)
@click.option('--supervises', is_flag=True, help="This site runs new policies' first pairs.")
@click.option('--output', '-o', type=FILE, required=True, help='A new file, for the invitation.')
@click.option(
    '--in',
    'folder',
    type=FILE_OR_FOLDER,
    default='.',
    show_default=True,
    help="The arena's folder or config.",
)
def invite(
    role: str, organisation: str, name: str | None, supervises: bool, output: Path, folder: Path
) -> None:
    """Write an invitation. NAME names a site, or is a label; by default it is ORGANISATION."""
    from rc_arena.ledger.tokens import Holder
    from rc_arena.members import setup

    fields = {'role': role, 'organisation': organisation, 'name': name or organisation}
    holder = parse(Holder, fields | {'supervises': supervises})
    token_id = setup.invite(read_settings(folder), holder, output)
    click.echo(
        f'Wrote invitation {token_id} to {output}. It is a password: hand it over privately.\n'
        f'Its holder runs: {_JOINING[role].format(shlex.quote(output.name))}'
    )


@click.command()
@ledger_argument
@json_flag
def invitations(ledger: Path, as_json: bool) -> None:
    """List the invitations with their ids. The ledger does not have their tokens."""
    from rc_arena.ledger.store import snapshot
    from rc_arena.ledger.tokens import read_tokens

    with snapshot(ledger) as opened:
        rows = [token._asdict() for token in read_tokens(opened)]
    if as_json:
        click.echo(json.dumps({'invitations': rows}))
        return
    for row in rows:
        row |= {day: (row[day] or '')[:10] for day in ('issued', 'revoked')}
        row['supervises'] = 'yes' if row['supervises'] else ''
    click.echo(table(rows) or 'Nobody is invited.')


@click.command()
@click.argument('invitation', metavar='ID')
@ledger_argument
@reason_option
def revoke(invitation: str, ledger: Path, reason: str) -> None:
    """End an invitation for good, and cut its connections. Its results stay."""
    from rc_arena.ledger.store import writing
    from rc_arena.members.accounts import revoke_token

    with writing(ledger) as opened:
        revoke_token(opened, invitation, reason)
    click.echo(f'Revoked {invitation}')


@click.command()
@click.argument('folder', type=FILE_OR_FOLDER, default='.')
def renew(folder: Path) -> None:
    """Renew the certificate from the arena's own CA. Invitations hold, and nothing restarts."""
    from rc_arena.members.certificates import CERTIFICATE_LIFE
    from rc_arena.members.setup import renew_certificate

    settings = read_settings(folder)
    renew_certificate(settings)
    click.echo(f'Renewed {settings.certificate} for {CERTIFICATE_LIFE.days} days')


COMMANDS = init, invite, invitations, revoke, renew
