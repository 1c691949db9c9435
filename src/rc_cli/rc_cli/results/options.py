"""Arguments and options that the results commands share."""

from pathlib import Path

import click

from rc_ranking import DEFAULT_METHOD, METHODS

EXISTING = click.Path(exists=True, path_type=Path)
results_file = click.argument('file', type=EXISTING)
json_flag = click.option('--json', 'as_json', is_flag=True, help='Print one JSON document.')
method_option = click.option(
    '--method',
    type=click.Choice(METHODS, case_sensitive=False),
    default=DEFAULT_METHOD,
    show_default=True,
    help='How to rank.',
)
