import os
import time

import pytest
import rclpy
from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import String

from rc_core import clock
from rc_runtime import qos
from rc_runtime.polling import Polled, Sampled


@pytest.fixture
def node():
    context = rclpy.Context()
    context.init(args=[])
    node = rclpy.create_node('polling', namespace=f'test_{os.getpid()}', context=context)
    yield node
    node.destroy_node()
    context.shutdown()


def send(node, *words):
    """Return once an executor has heard the last word on the same topic."""
    heard = []
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    node.create_subscription(String, 'words', lambda message: heard.append(message.data), qos.EVENT)
    publisher = node.create_publisher(String, 'words', qos.EVENT)
    while publisher.get_subscription_count() < 2:
        executor.spin_once(0.01)
    for word in words:
        publisher.publish(String(data=word))
    while len(heard) < len(words):
        executor.spin_once(0.01)
    publisher.wait_for_all_acked()


@pytest.mark.parametrize('date_step', [0, 3600, -3600])
def test_messages_wait_for_their_owner_and_no_date_fakes_their_age(node, monkeypatch, date_step):
    before = clock.now()
    polled = Polled(node, String, 'words', qos.EVENT)
    send(node, 'one', 'two')
    date = time.time() + date_step
    monkeypatch.setattr(time, 'time', lambda: date)
    taken = list(polled.take())
    assert [message.data for message, _ in taken] == ['one', 'two']
    assert all(before <= came_at <= clock.now() for _, came_at in taken)


def test_the_newest_message_is_kept_until_it_is_stale(node, monkeypatch):
    sampled = Sampled(node, String, 'words', qos.EVENT, max_age=60)
    assert sampled.get() is None
    send(node, 'old', 'new')
    assert sampled.get().data == sampled.get().data == 'new'
    assert sampled.get(since=clock.now()) is None
    later = clock.now() + 61
    monkeypatch.setattr(clock, 'now', lambda: later)
    assert sampled.get() is None
