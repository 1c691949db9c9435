"""One view of the ledger decides who may be named, and all that is shown reads through it."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from harness.published import colosseum
from harness.released import unpack
from rc_arena.ledger.store import writing
from rc_arena.rating.worker import fit_listed_board, list_boards
from rc_cli.main import main

# The policies that have run in the two ledgers, but for those whose names are common words.
NAMES = re.compile(r'two@7|"three"|pi-cube|act-cube|(?:north|south|east)-1')
ABOUT_NO_TRIAL = 'arena standings'  # it lists every policy that has joined


def shown(ledger, pages):
    """Return all that the commands, the leaderboard's topic and the pages say, by its source."""
    boards = list_boards(str(ledger))['boards']
    fits = [fit_listed_board(str(ledger), robot, kind, 'btd') for robot, kind, _ in boards]
    said = {'topic': ''.join(fits)}
    for question in json.loads(ledger.with_name('answers.json').read_text()):
        if not question.startswith(ABOUT_NO_TRIAL):
            words = [str(ledger) if word == 'LEDGER' else word for word in question.split()]
            said[question] = CliRunner().invoke(main, words, catch_exceptions=False).output
    colosseum('arena', 'publish', pages, ledger.parent, '--no-videos')
    files = [file for file in pages.rglob('*') if file.is_file()]
    return said | {'pages': ''.join(file.read_text() for file in files)}


@pytest.mark.parametrize('name', ['lab', 'shared'])
def test_nothing_names_a_policy_that_the_view_does_not(tmp_path, name):
    ledger = unpack(name, tmp_path)
    with writing(ledger) as opened:
        naming = {key for key, text in shown(ledger, tmp_path / 'a').items() if NAMES.search(text)}
        assert {'topic', 'pages', 'arena list LEDGER', 'arena export LEDGER'} <= naming
        opened.execute('drop view named_sides')
        opened.execute('create view named_sides as select * from sides where false')
    assert [key for key, text in shown(ledger, tmp_path / 'b').items() if NAMES.search(text)] == []


def test_the_query_in_the_docs_keeps_an_unfinished_block_blind(tmp_path):
    page = (Path(__file__).parents[1] / 'docs/arena.md').read_text()
    query = re.search(r'```sql\n(.*?)```', page, re.DOTALL)[1]
    with writing(unpack('lab', tmp_path)) as ledger:
        for side in ledger.rows('sides'):
            of = {key: side[key] for key in ('assignment_id', 'side')}
            counts = dict.fromkeys(('calls', 'late_calls', 'wait_seconds'), 0)
            ledger.append(
                'rollouts', of | counts | {'rollout_id': '', 'cause': 'crash', 'words': 'oh'}
            )
        policies = [row['policy'] for row in ledger.query(query)]
    # Four closed pairs and one whole block, but not the open pair or the start of the next block.
    assert len(policies) == 4 * 2 + 2
