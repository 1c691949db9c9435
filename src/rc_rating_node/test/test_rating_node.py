"""The rating node as a process, heard over DDS and spoken to over gRPC."""

import os
import re
import secrets
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress

import grpc
import psutil
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.executors import SingleThreadedExecutor

from rc_core.errors import EXIT_USER_ERROR
from rc_core.proto.v1 import policy_pb2, policy_pb2_grpc, site_pb2, site_pb2_grpc
from rc_core.wire import SITE_PROTOCOL
from rc_msgs.msg import Leaderboard, PairRequests
from rc_runtime import dds, qos, topics

NAMESPACE = f'/rating_test_{os.getpid()}'


@pytest.fixture
def stack(monkeypatch):
    for name, value in dds.environment().items():
        monkeypatch.setenv(name, value)
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start(stack, tmp_path):
    def start(listen='127.0.0.1:0'):
        command = [sys.executable, '-m', 'rc_rating_node.rating_node', '--ros-args']
        command += ['-r', f'__ns:={NAMESPACE}', '-p', f'listen:={listen}']
        command += ['-p', f'ledger:={tmp_path / "ledger.db"}', '-p', 'method:=elo']
        process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        stack.callback(process.kill)
        return process

    return start


@pytest.fixture
def hear(stack):
    context = rclpy.Context()
    context.init()
    stack.callback(context.try_shutdown)
    node = rclpy.create_node('listener', namespace=NAMESPACE, context=context)
    stack.callback(node.destroy_node)
    executor = SingleThreadedExecutor(context=context)
    stack.callback(executor.shutdown)
    executor.add_node(node)

    def hear(kind, topic, wanted, profile=qos.STATE):
        heard = []
        subscription = node.create_subscription(kind, topic, heard.append, profile)
        until(lambda: executor.spin_once(0.05) or any(map(wanted, heard)))
        node.destroy_subscription(subscription)
        return next(filter(wanted, heard))

    return hear


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def diagnosis(level):
    name = f'{NAMESPACE}/rating_node'
    return lambda message: (message.status[0].name, message.status[0].level) == (name, level)


def test_a_pair_reaches_the_leaderboard_and_ctrl_c_leaves_nothing(stack, start, hear):
    process = start()
    address = re.search(r'Listening on (\S+),', process.stderr.readline())[1]
    channel = stack.enter_context(grpc.insecure_channel(address, [('grpc.enable_http_proxy', 0)]))
    done = threading.Event()
    stack.callback(done.set)

    def offer(name):
        entry = {'name': name, 'embodiment': 'so101', 'action_space': 'joint_position'}
        yield policy_pb2.FromPolicy(offer={'entries': [entry | {'scripted': True}]})
        done.wait()

    streams = [policy_pb2_grpc.PoliciesStub(channel).Serve(offer(n)) for n in ('alpha', 'beta')]
    assert all(next(stream).HasField('accepted') for stream in streams)
    demand = hear(PairRequests, topics.PAIR_REQUESTS, lambda m: any(r.pairs for r in m.requests))
    assert [(r.embodiment, r.track, r.simulated, r.pairs) for r in demand.requests] == [
        ('so101', 'open', False, 0),
        ('so101', 'open', True, 1),
    ]

    sites = site_pb2_grpc.SitesStub(channel)
    site = {
        'name': 'lab',
        'protocol': SITE_PROTOCOL,
        'journal_id': '0' * 32,
        'embodiment': 'so101',
        'simulated': True,
    }
    task = {'instruction': 'wave', 'difficulty': 1, 'timeout_steps': 10}
    pair = {'assignment_id': sites.Claim(site_pb2.ClaimRequest(site=site, task=task)).id}
    for side in 'AB':
        attempt = {'id': secrets.token_hex(16), 'ended_at': '2026-03-01T10:00:00Z'}
        sites.Report(
            site_pb2.TrialReport(attempt=dict(side=side, ending='done', **attempt, **pair))
        )
        sites.Report(site_pb2.TrialReport(score=dict(side=side, progress=0.5, **pair)))
    sites.Report(site_pb2.TrialReport(closure=dict(outcome='complete', preference='A', **pair)))
    (board,) = hear(Leaderboard, topics.LEADERBOARD, lambda message: message.boards).boards
    assert (board.embodiment, board.kind, board.method) == ('so101', 'simulated', 'elo')
    assert {(rating.policy, rating.trials) for rating in board.ratings} == {
        ('alpha', 1),
        ('beta', 1),
    }
    hear(DiagnosticArray, '/diagnostics', diagnosis(DiagnosticStatus.OK), qos.EVENT)

    (worker,) = psutil.Process(process.pid).children()
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=30) == (None, '')
    assert process.returncode == 0
    assert ended(worker)


def test_a_failed_fit_shows_in_diagnostics_and_no_worker_outlives_a_kill(start, hear):
    process = start()
    assert 'Listening' in process.stderr.readline()
    workers = psutil.Process(process.pid).children
    until(workers)
    workers()[0].kill()
    hear(DiagnosticArray, '/diagnostics', diagnosis(DiagnosticStatus.ERROR), qos.EVENT)
    until(workers)
    (worker,) = workers()
    process.kill()
    until(lambda: ended(worker))


@pytest.mark.quick
def test_a_bad_parameter_ends_the_node_with_its_reason(start):
    process = start(listen='0.0.0.0:0')
    assert 'not a loopback address' in process.communicate(timeout=60)[1]
    assert process.returncode == EXIT_USER_ERROR
