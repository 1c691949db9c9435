"""Recordings on their way into a folder, or into a real S3-compatible store."""

import hashlib
import os
import random
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress

import pytest

from rc_arena.api import recordings
from rc_arena.settings import ArenaSettings
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.proto.v1.recordings_pb2 import RecordingPiece
from rc_core.proto.v1.recordings_pb2_grpc import RecordingsStub
from rc_core.recordings import MAX_PIECE_BYTES

CONTENT = random.Random(0).randbytes(1000)


def attempted(lab, **settings):
    """A site, and a rollout of it that the ledger knows."""
    lab.start(**settings)
    lab.raw('one')
    site, _ = lab.versus('one')
    return site, site.attempt('A').id


def send(lab, rollout, start=0, end=None, content=CONTENT, **changes):
    fields = {'name': 'rollout.mcap', 'size': len(content), 'data': content[start:end]}
    fields['sha256'] = hashlib.sha256(content).hexdigest()
    piece = RecordingPiece(rollout_id=rollout, offset=start, **fields | changes)
    progress = RecordingsStub(lab.channel).Upload(piece, timeout=60)
    return 'stored' if progress.stored else progress.received


def files(lab):
    return [path for path in (lab.ledger.parent / 'arena-recordings').rglob('*') if path.is_file()]


def test_an_upload_resumes_after_a_restart_and_counts_once(lab):
    _, rollout = attempted(lab)
    assert [send(lab, rollout, 0, 400), send(lab, rollout, 0, 400)] == [400, 400]
    assert send(lab, rollout, 600) == 400
    lab.arena.close()
    lab.start()
    assert send(lab, rollout, 0, 0) == 400
    assert not lab.rows('select * from recordings')
    assert [send(lab, rollout, 400), send(lab, rollout)] == ['stored', 'stored']

    (file,) = files(lab)
    assert (file.parent.name, file.name, file.read_bytes()) == (rollout, 'rollout.mcap', CONTENT)
    assert lab.rows('select rollout_id, bytes from recordings') == [
        {'rollout_id': rollout, 'bytes': 1000}
    ]


def test_a_garbled_file_is_discarded_and_a_stored_one_never_replaced(lab, refusal):
    _, rollout = attempted(lab)
    assert refusal(send, lab, rollout, data=CONTENT[::-1])[0] == 'FAILED_PRECONDITION'
    assert not files(lab)
    assert send(lab, rollout, 0, 10, content=CONTENT[::-1]) == 10
    assert send(lab, rollout) == 'stored'
    assert refusal(send, lab, rollout, content=CONTENT[::-1])[0] == 'FAILED_PRECONDITION'
    assert [file.read_bytes() for file in files(lab)] == [CONTENT]


def test_what_is_no_recording_of_a_known_rollout_is_refused(lab, refusal):
    _, rollout = attempted(lab)
    assert refusal(send, lab, 'f' * 32)[0] == 'NOT_FOUND'
    assert refusal(send, lab, '../' + rollout)[0] == 'INVALID_ARGUMENT'
    for changes in (
        {'name': '../ledger.db'},
        {'name': 'unblurred.mcap'},
        {'sha256': '../x'},
        {'size': 999},
        {'size': 10**10},
        {'content': bytes(MAX_PIECE_BYTES + 1)},
    ):
        assert refusal(send, lab, rollout, **changes)[0] == 'INVALID_ARGUMENT'
    assert not files(lab)


def test_the_quota_counts_stored_and_begun_files_until_these_are_abandoned(lab, refusal):
    quota = {'recordings_quota_gb': 2500 / 1e9}
    site, first = attempted(lab, **quota)
    second = site.attempt('B').id
    assert send(lab, first) == 'stored'
    assert send(lab, first, 0, 1, name='rollout.mp4') == 1
    assert refusal(send, lab, second)[0] == 'RESOURCE_EXHAUSTED'
    lab.arena.close()
    lab.start(**quota)
    assert refusal(send, lab, second)[0] == 'RESOURCE_EXHAUSTED'
    for file in files(lab):
        os.utime(file, (0, 0))
    assert send(lab, second) == 'stored'
    assert len(files(lab)) == 2


def test_a_nearly_full_disk_takes_scores_and_no_video(lab, refusal, monkeypatch):
    site, rollout = attempted(lab)
    assert send(lab, rollout, 0, 400) == 400
    with monkeypatch.context() as patch:
        patch.setattr(recordings, 'RESERVE', shutil.disk_usage(lab.ledger.parent).total)
        refused = refusal(send, lab, rollout, 400)
        assert refused == ('RESOURCE_EXHAUSTED', "the arena's disk is nearly full")
        site.score('A', 0.5)
    assert send(lab, rollout, 400) == 'stored'


@pytest.mark.parametrize('text', ['', 'https://store.example/bucket', 's3://', 's3:/bucket'])
def test_a_place_that_is_neither_folder_nor_bucket_is_refused(text):
    with pytest.raises(UserError, match='a folder or s3://'):
        parse(ArenaSettings, {'recordings': text})


@pytest.fixture
def seaweed(lab, tmp_path, monkeypatch):
    """A client of SeaweedFS, on loopback."""
    if not shutil.which('weed'):
        pytest.skip("SeaweedFS's `weed` is not on PATH; conda-forge has it as seaweedfs")
    boto3 = pytest.importorskip('boto3')
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    services = 'master', 'volume', 'filer', 's3'
    with ExitStack() as stack:
        ports = {
            option: stack.enter_context(socket.create_server(('127.0.0.1', 0))).getsockname()[1]
            for service in services
            for option in (f'{service}.port', f'{service}.port.grpc')
        }
    for name in [name for name in os.environ if name.startswith('AWS_')]:
        monkeypatch.delenv(name)
    for name, value in {
        'AWS_ENDPOINT_URL': f'http://127.0.0.1:{ports["s3.port"]}',
        'AWS_ACCESS_KEY_ID': 'test',
        'AWS_SECRET_ACCESS_KEY': 'only-a-test',
        'AWS_DEFAULT_REGION': 'us-east-1',
        'AWS_CONFIG_FILE': os.devnull,
        'AWS_SHARED_CREDENTIALS_FILE': os.devnull,
        'AWS_EC2_METADATA_DISABLED': 'true',
        'no_proxy': '127.0.0.1',
    }.items():
        monkeypatch.setenv(name, value)
    (data := tmp_path / 'weed').mkdir()
    command = ['weed', 'server', '-s3', f'-dir={data}', '-ip=127.0.0.1', '-ip.bind=127.0.0.1']
    command += ['-master.telemetry=false', '-master.volumeSizeLimitMB=64', '-s3.port.iceberg=0']
    command += ['-master.peers=none']  # or it waits for an election
    command += [f'-{service}.localSocket={service}.sock' for service in ('filer', 's3')]
    command += [f'-{option}={port}' for option, port in ports.items()]
    client = boto3.Session().client('s3', config=Config(retries={'total_max_attempts': 1}))

    def answers():
        assert server.poll() is None
        with suppress(BotoCoreError, ClientError):
            return client.list_buckets()

    with subprocess.Popen(command, cwd=data) as server:
        try:
            lab.until(answers)
            yield client
        finally:
            server.kill()


def test_a_bucket_gets_the_file_and_its_failure_loses_nothing(lab, refusal, seaweed, monkeypatch):
    seaweed.create_bucket(Bucket='videos')
    secret = os.environ['AWS_SECRET_ACCESS_KEY']
    monkeypatch.setenv('AWS_SECRET_ACCESS_KEY', 'mistyped')
    content = random.Random(1).randbytes(9 * 2**20)  # boto3 sends this much in several parts
    _, rollout = attempted(lab, recordings='s3://videos/arena-one')
    *starts, last = range(0, len(content), MAX_PIECE_BYTES)
    for start in starts:
        send(lab, rollout, start, start + MAX_PIECE_BYTES, content)
    assert refusal(send, lab, rollout, last, None, content)[0] == 'UNAVAILABLE'
    assert not lab.rows('select * from recordings')

    lab.arena.close()
    monkeypatch.setenv('AWS_SECRET_ACCESS_KEY', secret)
    lab.start(recordings='s3://videos/arena-one')
    assert send(lab, rollout, 0, 0, content) == 'stored'
    stored = seaweed.get_object(Bucket='videos', Key=f'arena-one/{rollout}/rollout.mcap')
    assert stored['Body'].read() == content
    assert not files(lab)
