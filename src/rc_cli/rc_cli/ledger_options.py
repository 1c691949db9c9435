"""Arguments that the commands on a ledger share."""

from pathlib import Path

import click

from rc_arena.settings import DEFAULT_LEDGER

FILE = click.Path(dir_okay=False, path_type=Path)
LEDGER_DEFAULT = f'LEDGER defaults to {DEFAULT_LEDGER}.'

ledger_argument = click.argument('ledger', type=FILE, default=DEFAULT_LEDGER.expanduser)
json_flag = click.option('--json', 'as_json', is_flag=True, help='Print one JSON document.')
reason_option = click.option('--reason', required=True, help='Why; the ledger keeps it.')
