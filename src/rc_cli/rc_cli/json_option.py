"""Defines the --json flag. It has a module of its own, so that using it imports nothing heavy."""

import click

json_flag = click.option('--json', 'as_json', is_flag=True, help='Print one JSON document.')
