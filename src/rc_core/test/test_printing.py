import json
from contextlib import redirect_stdout

import click
import pytest
from click.testing import CliRunner

from rc_core.cli import Group
from rc_core.errors import UserError

pytestmark = pytest.mark.quick

TEXT = 'a\x1b[31mé\x1b]0;title\x07\x9b2J\rb\u202e\tc\r\n'
PLAIN = 'aé?]0;title??2J?b?\tc\r\n'


def refuse():
    raise UserError(TEXT)


def running(action):
    group = Group()
    group.command('run')(action)
    return group


@pytest.mark.parametrize(
    'action',
    [
        lambda: click.echo(TEXT),
        lambda: click.echo(TEXT, err=True),
        lambda: click.echo(TEXT.encode()),
        lambda: print(TEXT, flush=True),
        refuse,
    ],
    ids=['echo', 'stderr', 'bytes', 'print', 'error'],
)
def test_no_way_of_printing_steers_a_terminal(action):
    result = CliRunner().invoke(running(action), ['run'], color=True)
    assert PLAIN in (result.stdout_bytes + result.stderr_bytes).decode()


def test_json_keeps_the_text_whole():
    result = CliRunner().invoke(running(lambda: click.echo(json.dumps(TEXT))), ['run'])
    assert json.loads(result.stdout) == TEXT


def test_an_export_that_is_redirected_into_a_file_stays_whole(tmp_path):
    with (tmp_path / 'out').open('w') as file, redirect_stdout(file):
        running(lambda: click.echo(TEXT.encode(), nl=False))(['run'], standalone_mode=False)
    assert (tmp_path / 'out').read_bytes() == TEXT.encode()
