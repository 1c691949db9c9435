"""A shared arena as its users meet it: founding, invitations, TLS, proxies and backups."""

import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from harness import wait_for
from rc_arena.arena import Arena
from rc_arena.ledger.admissions import Stage
from rc_arena.ledger.amendments import read_exclusions
from rc_arena.ledger.store import snapshot, writing
from rc_arena.members import certificates
from rc_arena.members.admission import set_stage
from rc_arena.settings import ArenaSettings, read_settings
from rc_cli.deploy.config import read_site_config
from rc_cli.main import main
from rc_core.client.address import Address
from rc_core.client.connection import PROXY_CA, open_channel, proxy_for
from rc_core.client.connection_check import check_connection
from rc_core.client.invitations import read_invitation
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.proto.v1 import site_pb2
from rc_core.proto.v1.site_pb2_grpc import SitesStub
from rc_core.wire import SITE_PROTOCOL
from rc_policy_sdk import serve
from rc_policy_sdk.cli import main as policy_main

# Only the tests' proxy knows the way to it, so no name is ever looked up.
FAR_HOST = 'arena.test'


def free_port():
    with socket.create_server(('127.0.0.1', 0)) as probe:
        return probe.getsockname()[1]


def run(*words, fails=False, command=main):
    result = CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.output


def edit(path, **changes):
    Path(path).write_text(yaml.safe_dump(yaml.safe_load(Path(path).read_text()) | changes))


def failing_layer(invitation='site', role='site', name='north'):
    last = list(check_connection(invitation, role, name))[-1]
    assert 'secret' not in str(last)
    assert last.mend or last.level == 'ok'
    return last.subject if last.level == 'FAIL' else None


class Shared:
    """The arena is in ./arena, and the invitations are in ./site and ./policy."""

    def __init__(self, stack):
        self.stack, self.port = stack, free_port()
        self.ledger = Path('arena/ledger.db').absolute()

    def found(self, *options, host='127.0.0.1'):
        run('arena', 'init', 'arena', '--host', host, '--port', self.port, *options)
        edit('arena/arena.yaml', listen=f'127.0.0.1:{self.port}')
        self.invite('site', 'north', 'site')
        self.invite('policy', 'south', 'policy')
        return self

    def invite(self, role, organisation, file):
        told = run('arena', 'invite', role, organisation, '--in', 'arena', '-o', file)
        return re.search('invitation ([0-9a-f]{8}) ', told)[1]

    def start(self):
        self.arena = self.stack.enter_context(closing(Arena(read_settings(Path('arena')))))
        return self

    def certify(self, host='127.0.0.1', age=timedelta()):
        parts = (
            Path('arena', f'{n}.pem').read_bytes() for n in ('key', 'authority', 'authority-key')
        )
        pem = certificates.new_certificate(host, *parts, datetime.now(timezone.utc) - age)
        Path('arena/certificate.pem').write_bytes(pem)

    def proxy(self, login=''):
        """A real CONNECT proxy, which takes every tunnel to this arena."""
        port = free_port()
        route = '-l', f'http://127.0.0.1:{port}{login}', '-r', f'tunnel://127.0.0.1:{self.port}'
        process = subprocess.Popen([sys.executable, '-m', 'pproxy', *route])
        self.stack.enter_context(process)
        self.stack.callback(process.kill)

        def listens():
            with suppress(ConnectionError), socket.create_connection(('127.0.0.1', port)):
                return True

        wait_for(listens, 'the proxy')
        return f'127.0.0.1:{port}'

    def serve(self, *names):
        """Each ends by itself, when its token is revoked."""
        self.refusals = []

        def work(name):
            try:
                serve(lambda seen: seen.positions, name=name, embodiment='so101', arena=invitation)
            except UserError as error:
                self.refusals.append(str(error))

        invitation = str(Path('policy').absolute())
        with writing(self.ledger) as opened:
            for name in names:
                set_stage(opened, ('so101', name), Stage.ADMITTED, 'a baseline')
        self.threads = [threading.Thread(target=work, args=(n,), daemon=True) for n in names]
        for thread in self.threads:
            thread.start()
        self.stack.callback(self.dismiss)
        wait_for(lambda: self.arena.status().policies == len(names), 'the policies')

    def dismiss(self):
        if not self.refusals:
            token = read_invitation(Path('policy')).token.get_secret_value()
            run('arena', 'revoke', token[:8], 'arena', '--reason', 'it has left')
            wait_for(lambda: not any(t.is_alive() for t in self.threads), 'the policies to end')

    def play(self):
        me = {'name': 'north', 'embodiment': 'so101', 'journal_id': 'a' * 32, 'cameras': ['front']}
        task = {'instruction': 'wave', 'difficulty': 1, 'timeout_steps': 10}
        with open_channel('site') as channel:
            stub = SitesStub(channel)
            me['protocol'] = SITE_PROTOCOL
            next(told for told in stub.Watch(site_pb2.Site(**me), timeout=60) if told.pairs)
            pair = stub.Claim(site_pb2.ClaimRequest(site=me, task=task)).id
            for side in 'AB':
                of = {'assignment_id': pair, 'side': side}
                ended = {'ending': 'finished', 'ended_at': '2026-03-01T10:00Z'}
                stub.Report(site_pb2.TrialReport(attempt={'id': os.urandom(16).hex()} | of | ended))
                stub.Report(site_pb2.TrialReport(score={'progress': 0.5} | of))
            closure = site_pb2.Closure(assignment_id=pair, outcome='complete', preference='A')
            stub.Report(site_pb2.TrialReport(closure=closure))
        return pair

    def excluded(self):
        with snapshot(self.ledger) as opened:
            return set(read_exclusions(opened))


@pytest.fixture
def shared(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.lower().endswith('_proxy') or name == PROXY_CA:
            monkeypatch.delenv(name)
    with ExitStack() as stack:
        yield Shared(stack)


def test_beyond_loopback_an_arena_needs_tls_and_tokens(shared):
    with pytest.raises(UserError, match='takes TLS and tokens'):
        parse(ArenaSettings, {'listen': '0.0.0.0:17710'})
    run('arena', 'init', 'public', '--host', FAR_HOST)
    assert read_settings(Path('public')).listen == '0.0.0.0:17710'
    shared.found().ledger.unlink()
    with pytest.raises(UserError, match='has no tokens'):
        shared.start()


def test_init_and_invite_keep_secrets_private_and_overwrite_nothing(shared):
    shared.found()
    files = {path: path.read_bytes() for path in Path().rglob('*') if path.is_file()}
    assert {path.stat().st_mode & 0o077 for path in files} == {0}
    assert 'exists' in run('arena', 'init', 'arena', '--host', 'localhost', fails=True)
    for words, cause in [
        (['site', 'east', '-o', 'site'], 'File exists'),
        (['site', 'east', 'north', '-o', 'new'], 'belongs to north'),
        (['policy', 'east', '--supervises', '-o', 'new'], 'only a site'),
        (['policy', 'East Lab', '-o', 'new'], 'lower-case'),
    ]:
        assert cause in run('arena', 'invite', *words, '--in', 'arena', fails=True)
    assert all(path.read_bytes() == content for path, content in files.items())
    listed = run('arena', 'invitations', 'arena/arena.yaml', '--json')
    roles = [row['role'] for row in json.loads(listed)['invitations']]
    assert roles == ['organiser', 'site', 'policy']
    invitation = read_invitation(Path('site'))
    secret = invitation.token.get_secret_value()[9:]
    assert secret not in f'{listed} {invitation!r} {invitation} {invitation.model_dump_json()}'
    assert [path for path, content in files.items() if secret.encode() in content] == [Path('site')]


@pytest.mark.parametrize('host', ['https://arena.test', 'arena.test:443', '0.0.0.0', 'bücher.test'])
def test_a_bad_host_makes_nothing(shared, host):
    run('arena', 'init', 'arena', '--host', host, fails=True)
    assert not Path('arena').exists()


def test_commands_in_an_arenas_folder_use_its_ledger(shared, monkeypatch):
    monkeypatch.chdir(shared.found().ledger.parent)
    assert 'north' in run('arena', 'invitations')


def test_a_site_joins_with_one_command(shared, monkeypatch, tmp_path):
    shared.found()
    Path('site').chmod(0o644)
    words = 'site', 'init', '--embodiment', 'so101', '--backend', 'sim', '--arena'
    assert 'needs the role site' in run(*words, 'policy', fails=True)
    assert 'leave out --name' in run(*words, 'site', '--name', 'other', fails=True)
    run(*words, 'site')
    assert Path('site').stat().st_mode & 0o077 == 0
    monkeypatch.chdir('arena')
    config = read_site_config(tmp_path / 'site.yaml')
    assert (config.name, config.arena) == ('north', str(tmp_path / 'site'))
    edit(config.path, name='other')
    with pytest.raises(UserError, match='is for the site north'):
        read_site_config(config.path)


def test_nothing_goes_out_unencrypted_and_no_error_holds_a_token(shared):
    shared.found()
    text, token = Path('site').read_text(), read_invitation(Path('site')).token.get_secret_value()
    damaged = [
        text.replace('tls: true', 'tls: false').replace('127.0.0.1', FAR_HOST),
        text.replace('version: 1', 'version: 2'),
        text.replace(token, token[:-1]),
        text.replace(f'token: {token}', f'{token}: yes'),
        text.replace(f'token: {token}', f'token: "{token}'),
        text.replace(f'token: {token}', f'token: !{token} x'),
        text.replace('name: north', f'name: {token}'),
        text[:-100],
    ]
    for number, content in enumerate(damaged):
        Path(f'damaged{number}').write_text(content)
    for arena in (token, f'{FAR_HOST}:17710', 'absent', *map(str, Path().glob('damaged*'))):
        with pytest.raises(UserError) as refusal:
            open_channel(arena)
        assert token[9:30] not in str(refusal.value)
        assert failing_layer(arena) == 'file'


def test_the_check_names_the_layer_that_fails(shared, monkeypatch):
    shared.found()
    assert failing_layer() == 'TCP'
    shared.start()
    assert failing_layer() is failing_layer('policy', 'policy') is None
    assert failing_layer('policy') == 'role'
    assert failing_layer(name='other') == 'site name'
    edit('policy', role='site')
    assert failing_layer('policy') == 'role'
    edit('policy', token=f'00000000.{"a" * 43}')
    assert failing_layer('policy') == 'token'
    edit('policy', authority=certificates.new_authority(certificates.new_key()).decode())
    assert failing_layer('policy') == 'TLS CA'
    edit('policy', authority='')
    assert failing_layer('policy') == 'TLS CA'
    shared.certify(FAR_HOST)
    assert failing_layer() == 'TLS name'
    shared.certify(age=certificates.CERTIFICATE_LIFE - timedelta(days=3))
    assert 'warn  TLS expiry' in str(next(check_connection('site', 'site', 'north')))
    shared.certify(age=2 * certificates.CERTIFICATE_LIFE)
    assert failing_layer() == 'TLS expiry'

    run('arena', 'renew', 'arena')
    assert failing_layer() is None
    Path('arena/certificate.pem').write_text('half a file')
    assert failing_layer() is None

    def no_such_name(*_):
        raise socket.gaierror(socket.EAI_NONAME, 'Name or service not known')

    monkeypatch.setattr(socket, 'getaddrinfo', no_such_name)
    assert failing_layer() == 'DNS'


def test_grpc_itself_refuses_what_the_check_refuses(shared):
    shared.found().start()
    words = 'credits', '--arena', 'policy'
    assert 'Credits left: 0' in run(*words, command=policy_main)
    shared.certify(FAR_HOST)
    assert 'TLS name' in run(*words, command=policy_main, fails=True)
    shared.certify(age=2 * certificates.CERTIFICATE_LIFE)
    assert 'TLS expiry' in run(*words, command=policy_main, fails=True)
    shared.certify()
    edit('policy', authority='')
    assert 'TLS CA' in run(*words, command=policy_main, fails=True)


def test_an_arena_may_use_a_certificate_from_elsewhere(shared):
    run('arena', 'init', 'company', '--host', '127.0.0.1')
    own = '--certificate', 'company/certificate.pem', '--key', 'company/key.pem'
    signed = *own, '--authority', 'company/authority.pem'
    for options, cause in [
        (('--host', '127.0.0.1', *own), 'a private CA goes in --authority'),
        (('--host', FAR_HOST, *signed), 'mismatch'),
        (('--host', '127.0.0.1', *signed, '--key', 'company/authority-key.pem'), 'and its key'),
        (('--host', '127.0.0.1', *own, '--authority', 'company/key.pem'), 'and no key'),
    ]:
        assert cause in run('arena', 'init', 'arena', *options, fails=True)
    shared.found(*signed).start()
    assert failing_layer() is None


def test_sites_and_policies_work_through_a_proxy(shared, monkeypatch, capfd):
    proxy = shared.found(host=FAR_HOST).start().proxy('#user:secret')
    for wrong in (proxy, f'user:secret2@{proxy}', f'127.0.0.1:{free_port()}', f'socks5://{proxy}'):
        monkeypatch.setenv('HTTPS_PROXY', wrong)
        assert failing_layer() == 'proxy'
    monkeypatch.setenv('HTTPS_PROXY', f'http://user:secret@{proxy}/')
    assert 'through the proxy' in run('check-arena', '--arena', 'policy', command=policy_main)
    shared.serve('one', 'two')
    assert shared.play()[:12] in run('arena', 'list', 'arena')

    # As behind a proxy that inspects TLS, the certificate is not from the invitation's CA.
    edit('site', authority=certificates.new_authority(certificates.new_key()).decode())
    assert failing_layer() == 'TLS CA'
    monkeypatch.setenv(PROXY_CA, 'arena/key.pem')
    assert failing_layer() == 'proxy'
    monkeypatch.setenv(PROXY_CA, 'arena/authority.pem')
    assert failing_layer() is None
    assert 'secret' not in ''.join(capfd.readouterr())


@pytest.mark.parametrize(
    ('host', 'no_proxy', 'direct'),
    [
        ('127.0.0.1', '', True),
        ('arena.lab.test', '', False),
        ('arena.lab.test', 'other.test, .lab.test', True),
        ('arena.lab.test', 'ab.test', False),
        ('arena.lab.test', '*', True),
        ('192.0.2.7', '192.0.2.0/24', True),
    ],
)
@pytest.mark.usefixtures('shared')
def test_no_proxy_is_honoured(monkeypatch, host, no_proxy, direct):
    monkeypatch.setenv('https_proxy', 'http://127.0.0.1:3128')
    monkeypatch.setenv('no_proxy', no_proxy)
    assert (proxy_for(Address(host, 17710)) is None) == direct


def test_a_team_spends_credits_and_a_revoked_token_ends_its_serving(shared):
    shared.found().start().serve('one')
    run('arena', 'sponsor', 'south', 5, 'arena', '--reason', 'it has no robot')
    words = 'credits', '--arena', 'policy', '--embodiment', 'so101', '--spend'
    assert run(*words, 2, 'one', command=policy_main).splitlines() == [
        'Credits left: 3 (0 earned, 5 sponsored, 2 spent)',
        'Yet to be drawn for one on so101: 2',
    ]
    assert 'you have 3' in run(*words, 4, 'one', command=policy_main, fails=True)
    shared.dismiss()
    assert 'revoked' in shared.refusals[0]


def test_an_organiser_amends_and_backs_up_from_another_machine(shared):
    shared.found().start().serve('one', 'two')
    pair, remote = shared.play(), ('arena', 'remote', '--arena', 'arena/organiser.invitation')
    assert pair in run(*remote, 'exclude', pair[:6], '--reason', 'the lamp was off')
    assert 'already' in run(*remote, 'exclude', pair, '--reason', 'again', fails=True)
    assert 'reason' in run(*remote, 'restore', pair, '--reason', ' ', fails=True)
    run(*remote, 'backup', 'copy.db')
    run(*remote, 'restore', pair, '--reason', 'it was on')
    assert not shared.excluded()
    assert 'excluded' in run('arena', 'list', 'copy.db')
    assert 'role' in run('arena', 'remote', '--arena', 'site', 'backup', 'other.db', fails=True)
    assert not [*Path().rglob('*.partial'), *Path().glob('other*')]


def test_a_backup_is_put_back_with_the_decisions_made_since(shared):
    leaked = shared.found().invite('site', 'east', 'leaked')
    shared.start().serve('one', 'two')
    early = shared.play()
    run('arena', 'backup', 'copy.db', 'arena')
    assert 'exists' in run('arena', 'backup', 'copy.db', 'arena', fails=True)
    assert Path('copy.db').stat().st_mode & 0o077 == 0
    late = shared.play()
    for pair in (early, late):
        run('arena', 'exclude', pair, 'arena', '--reason', 'the lamp was off')
    run('arena', 'revoke', leaked, 'arena', '--reason', 'it was published')
    shared.invite('site', 'west', 'newcomer')
    assert 'stop it first' in run('arena', 'recover', 'copy.db', 'arena', fails=True)
    shared.dismiss()

    # As after a power cut: the latest rows are in the -wal file alone.
    files = {path: path.read_bytes() for path in Path('arena').glob('ledger.db*')}
    shared.arena.close()
    for path, content in files.items():
        path.write_bytes(content)
    assert files[Path('arena/ledger.db-wal')]
    told = run('arena', 'recover', 'copy.db', 'arena')
    assert ('revocations 2' in told, 'amendments 2' in told) == (True, True)

    shared.start()
    assert failing_layer('leaked', name='east') == 'token'
    assert failing_layer('newcomer', name='west') is None
    assert shared.excluded() == {early, late}
    listed = run('arena', 'list', 'arena')
    assert (early[:12] in listed, late[:12] in listed) == (True, False)
    assert late[:12] in run('arena', 'list', *Path('arena').glob('replaced-*/ledger.db'))
    run('arena', 'backup', 'second.db', 'arena')


def test_recovery_says_what_is_lost_and_refuses_a_wrong_or_damaged_backup(shared):
    shared.found()
    run('arena', 'backup', 'copy.db', 'arena')
    run('arena', 'init', 'other', '--host', 'localhost')
    assert "another arena's" in run('arena', 'recover', 'copy.db', 'other', fails=True)

    with closing(sqlite3.connect('copy.db')) as db:
        ((page,),) = db.execute("select rootpage from sqlite_master where name = 'tokens'")
    content = bytearray(Path('copy.db').read_bytes())
    content[(page - 1) * 4096 : page * 4096] = bytes(4096)
    Path('damaged.db').write_bytes(content)
    assert 'not a sound' in run('arena', 'recover', 'damaged.db', 'arena', fails=True)
    assert 'is damaged' in run('arena', 'backup', 'new.db', 'damaged.db', fails=True)
    assert not Path('new.db').exists()

    shared.ledger.write_text('not a ledger any more')
    assert 'revoked since work again' in run('arena', 'recover', 'copy.db', 'arena', fails=True)
    assert shared.ledger.read_text() == 'not a ledger any more'
    assert 'Warning' in run('arena', 'recover', 'copy.db', 'arena', '--accept-loss')
    shared.start()
    assert failing_layer() is None
