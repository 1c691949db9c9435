"""From `arena init` to a pair in the ledger, over TLS, with every part in its own process."""

import os
import socket
import sqlite3
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
from click.testing import CliRunner

from harness import wait_for
from harness.lab import COLOSSEUM, POLICIES, Program
from harness.operator import Operator
from rc_cli.main import main
from rc_core.client.invitations import read_invitation


def colosseum(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_strangers_join_by_invitation_and_run_a_pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = f'joined_{os.getpid()}'
    with socket.create_server(('127.0.0.1', 0)) as probe:
        port = probe.getsockname()[1]
    colosseum('arena', 'init', 'arena', '--host', 'localhost', '--port', port)
    colosseum('arena', 'invite', 'site', 'north', name, '--supervises', '--in', 'arena', '-o', name)
    for team in POLICIES:
        colosseum('arena', 'invite', 'policy', team, '--in', 'arena', '-o', team)
    colosseum('site', 'init', '--arena', name, '--embodiment', 'so101', '--backend', 'sim')
    with Path('site.yaml').open('a') as config:
        config.write('data: data\n')

    puppet = Path(__file__).parent / 'harness/puppet.py'
    commands = {
        'arena': [*COLOSSEUM, 'arena', 'run', 'arena'],
        'site': [*COLOSSEUM, 'site', 'run', 'site.yaml', '--no-panel'],
        **{team: [sys.executable, '-P', puppet, team, team, tmp_path] for team in POLICIES},
    }
    programs = {key: Program(words, Path(f'{key}.log')) for key, words in commands.items()}
    with ExitStack() as stack:
        for program in programs.values():
            stack.callback(program.start().stop)
        operator = stack.enter_context(closing(Operator(name)))
        pair = operator.claim('say done')
        operator.run_side(1.0, success=True)
        operator.run_side(0.25)
        operator.submit('A')

        db = stack.enter_context(closing(sqlite3.connect('arena/ledger.db')))
        closed = db.execute('select id, organisation, supervised, state from states').fetchall()
        assert closed == [(pair, 'north', 1, 'complete')]
        wait_for(lambda: db.execute('select * from recordings').fetchall(), 'a recording')
        seen = []
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                seen.append(repr(process.as_dict(['cmdline', 'environ'])).encode())

        secrets = {
            who: read_invitation(Path(who)).token.get_secret_value() for who in (name, *POLICIES)
        }
        for token in secrets.values():
            colosseum('arena', 'revoke', token[:8], 'arena', '--reason', 'the test is over')
        assert all(programs[team].process.wait(60) for team in POLICIES)
        assert 'revoked' in programs[POLICIES[0]].log.read_text()
        operator.trial(lambda state: not state.arena_online)

    seen += [p.read_bytes() for p in Path().rglob('*') if p.is_file() and str(p) not in secrets]
    assert not any(token[9:].encode() in text for token in secrets.values() for text in seen)
