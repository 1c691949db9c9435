"""Holds the references to the code. test_site.py does so for the ROS interfaces."""

import pkgutil
import re
import shlex
from dataclasses import fields
from pathlib import Path

import click
import pytest

from rc_arena.ledger.store import writing
from rc_arena.settings import ArenaSettings
from rc_cli.deploy.config import SiteConfig
from rc_cli.main import main
from rc_core.cards import Card
from rc_core.client.invitations import Invitation
from rc_core.embodiment import Embodiment
from rc_policy_sdk.cli import main as policy_main
from rc_policy_sdk.profiles.profile import Profile
from rc_ranking import Pair

pytestmark = pytest.mark.quick

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob('*.md'), *ROOT.glob('docs/**/*.md')]


def section(page, heading):
    return (ROOT / 'docs' / page).read_text().split(f'## {heading}\n')[1].split('\n## ')[0]


def first_column(text):
    """The first word of each code span there, in a section's first table."""
    table = re.search(r'(^\|.*\n)+', text, re.MULTILINE)[0].splitlines()[2:]
    return {word for row in table for word in re.findall(r'`([\w.-]+)[^`]*`', row.split(' | ')[0])}


@pytest.mark.parametrize(
    ('page', 'heading', 'model'),
    [('arena.md', 'Settings', ArenaSettings), ('site.md', 'The config', SiteConfig)],
)
def test_a_configs_table_has_exactly_its_keys(page, heading, model):
    assert first_column(section(page, heading)) == set(model.model_fields)


def test_the_arenas_defaults_are_as_written():
    rows = re.findall(r'^\| `(\w+)` \| `?([^|`]+)`? \|', section('arena.md', 'Settings'), re.M)
    written = {k: v for k, v in rows if k in ArenaSettings.model_fields and v != 'none'}
    assert len(written) > 10
    assert ArenaSettings(**written) == ArenaSettings()


@pytest.mark.parametrize(
    ('page', 'keys'),
    [
        ('cards.md', Card.model_fields),
        ('bridges.md', Profile.model_fields),
        ('grpc.md', Invitation.model_fields),
        ('robots/ros2-control.md', Embodiment.model_fields),
        ('results-files.md', [field.name for field in fields(Pair)]),
    ],
)
def test_every_key_of_a_format_is_described(page, keys):
    text = (ROOT / 'docs' / page).read_text()
    assert [key for key in keys if not re.search(rf'`{key}[`:.]|\b{key}:', text)] == []


def test_the_ledgers_tables_are_as_written(tmp_path):
    with writing(tmp_path / 'ledger.db', create=True) as opened:
        tables = set(opened.tables())
    assert first_column(section('arena.md', 'The ledger')) == tables


def test_the_rpcs_are_as_written():
    rpcs = {
        f'{service}.{rpc}'
        for proto in ROOT.glob('src/rc_core/**/*.proto')
        for service in re.findall(r'^service (\w+)', proto.read_text(), re.MULTILINE)
        for rpc in re.findall(r'^ +rpc (\w+)', proto.read_text(), re.MULTILINE)
    }
    assert first_column((ROOT / 'docs/grpc.md').read_text()) == rpcs


def test_the_arenas_commands_are_as_written():
    commands = main.get_command(click.Context(main), 'arena').commands
    assert first_column(section('arena.md', 'Commands')) == set(commands)


@pytest.mark.parametrize('page', PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_links_lead_somewhere_and_its_commands_exist(page):
    text = page.read_text()
    for path, _, anchor in (link.partition('#') for link in re.findall(r'\]\(([^):]+)\)', text)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall('^#+ (.*)', target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r'[^\w -]', '', h).replace(' ', '-') for h in headings]

    for line in re.findall(r'(?:^ *|`)(colosseum(?:-policy)? [^`#\n\\]+)', text, re.MULTILINE):
        program, *words = shlex.split(line)
        command, flags = policy_main if program == 'colosseum-policy' else main, {'--help'}
        for word in words:
            flags |= {flag for each in command.params for flag in each.opts + each.secondary_opts}
            if word.startswith('--'):
                assert word in flags, line
            elif isinstance(command, click.Group) and re.fullmatch('[a-z-]+', word):
                command = command.get_command(click.Context(command), word)
                assert command, line


@pytest.mark.parametrize('page', PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_python_names_can_be_imported(page):
    for name in re.findall(r'`(rc_\w+(?:\.\w+)+)[`(]', page.read_text()):
        pkgutil.resolve_name(name)


@pytest.mark.parametrize(
    'tests', sorted(ROOT.glob('src/*/test')), ids=lambda path: path.parent.name
)
def test_make_check_covers_every_package(tests):
    assert any('pytest.mark.quick' in path.read_text() for path in tests.rglob('test_*.py'))
