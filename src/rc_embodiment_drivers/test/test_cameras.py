import array
import io
import json
import os
from queue import SimpleQueue
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from PIL import Image as Pillow
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, Image

from harness.usb_cameras import UsbCameras
from rc_embodiment_drivers.camera import CameraNode
from rc_embodiment_drivers.cameras import devices, usb
from rc_embodiment_drivers.cameras.feed import Feed
from rc_embodiment_drivers.cameras.sources import CameraSource
from rc_runtime import qos
from rc_runtime.images import to_rgb
from wire_fakes.rig import until

RED = np.tile(np.array([255, 0, 0], np.uint8), (24, 32, 1))


@pytest.mark.parametrize(('source', 'robot', 'kept'), [(30, 30, 300), (30, 15, 150), (90, 50, 300)])
def test_only_the_frames_that_are_needed_are_decoded(source, robot, kept):
    decoded = []
    jitter = np.random.default_rng(0).uniform(-0.004, 0.004, 10 * source)
    feed = Feed(robot, lambda frame: None, lambda: now)
    for now in np.arange(10 * source) / source + jitter:  # noqa: B007
        feed.offer(lambda: decoded.append(1))
    assert len(decoded) == pytest.approx(kept, abs=2)


@pytest.fixture
def graph():
    """The camera node, with a raw source for `front` and a compressed one for `wrist`."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    space = f'/cameras_{os.getpid()}'
    sources = {name: {'topic': f'{space}/{name}'} for name in ('front', 'wrist')}
    parameters = [Parameter('cameras', value=json.dumps(sources))]
    node = rclpy.create_node(
        'camera', namespace=space, context=context, parameter_overrides=parameters
    )
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    cameras = CameraNode(node)
    seen = {'front': [], 'wrist': [], 'health': ['']}
    for name in sources:
        node.create_subscription(Image, f'cameras/{name}/image_raw', seen[name].append, qos.EVENT)

    def on_health(report):
        seen['health'] += [s.message for s in report.status if s.hardware_id == space]

    node.create_subscription(DiagnosticArray, '/diagnostics', on_health, qos.EVENT)
    yield SimpleNamespace(node=node, spin=lambda: executor.spin_once(timeout_sec=0.02), **seen)
    cameras.close()
    node.destroy_node()
    rclpy.shutdown(context=context)


def test_topics_arrive_once_as_rgb_and_their_faults_reach_the_diagnostics(graph):
    def health_says(words):
        until(lambda: words in graph.health[-1], graph.spin)

    health_says('front: nothing publishes')
    front = graph.node.create_publisher(Image, 'front', qos.SENSOR)
    wrist = graph.node.create_publisher(CompressedImage, 'wrist', qos.COMMAND)
    until(lambda: front.get_subscription_count() and wrist.get_subscription_count(), graph.spin)
    rows = np.pad(RED[..., ::-1].reshape(24, -1), ((0, 0), (0, 8)))
    data = array.array('B', rows.tobytes())
    front.publish(Image(height=24, width=32, step=104, encoding='bgr8', data=data))
    png = io.BytesIO()
    Pillow.fromarray(RED).save(png, 'PNG')
    wrist.publish(CompressedImage(format='png', data=array.array('B', png.getvalue())))

    until(lambda: graph.front and graph.wrist, graph.spin)
    health_says('front: no frames come; wrist: no frames come')
    for (image,) in (graph.front, graph.wrist):
        assert (image.encoding, image.step) == ('rgb8', 96)
        assert np.array_equal(to_rgb(image), RED)

    front.publish(Image(height=3000, width=4000, encoding='rgb8'))
    wrist.publish(CompressedImage(format='jpeg', data=[1, 2, 3]))
    health_says('wrist: a frame cannot be read: it is not a whole JPEG')
    health_says('4000x3000 is over the limit')
    graph.node.create_publisher(Image, 'front', qos.SENSOR)
    health_says('front: 2 nodes publish')
    assert len(graph.front) == len(graph.wrist) == 1


@pytest.fixture
def plugs(tmp_path, monkeypatch):
    return UsbCameras(tmp_path, monkeypatch)


def test_twins_are_known_by_their_ports(plugs):
    first, second, other = plugs.plug(0, 1, 'same'), plugs.plug(2, 2, 'same'), plugs.plug(4, 3, 'x')
    assert [str(path) for path in devices.plugged_in()] == [first[1], second[1], other[0]]


def test_opencv_itself_refuses_what_is_no_camera(plugs):
    device, _ = plugs.plug(0, 1, 'a')
    feed = Feed(30, print, lambda: 0.0)
    camera = usb.UsbCamera(CameraSource(device=device), devices.binding(device), feed)
    until(lambda: 'cannot be opened' in feed.problem)
    camera.close()


def test_a_usb_camera_drops_stale_frames_and_is_reopened_only_if_it_is_the_same(plugs, monkeypatch):
    script, shown, time = SimpleQueue(), [], [0.0]

    class Capture:
        """Plays (seconds, blue) pairs, and fails at None."""

        __init__ = set = release = lambda *_: None
        isOpened = lambda _: True  # noqa: E731, N815

        def grab(self):
            self.frame = script.get()
            time[0] += self.frame[0] if self.frame else 0
            return bool(self.frame)

        def retrieve(self):
            return True, np.array([[[self.frame[1], 0, 0]]], np.uint8)

    monkeypatch.setattr(cv2, 'VideoCapture', Capture)
    monkeypatch.setattr(usb, 'clock', SimpleNamespace(now=lambda: time[0]))
    monkeypatch.setattr(usb, 'REOPEN_PERIOD', 0.01)
    _, device = plugs.plug(0, 1, 'a')
    feed = Feed(30, lambda frame: shown.append(frame[0, 0, 2]), lambda: time[0])
    camera = usb.UsbCamera(CameraSource(device=device), devices.binding(device), feed)
    for frame in [(0.04, 1), (5.0, 2), (0.0, 3), (0.04, 4), (0.04, 5)]:
        script.put(frame)
    until(lambda: 5 in shown)
    assert shown == [1, 5]

    plugs.unplug(0)
    script.put(None)
    until(lambda: 'not plugged in' in feed.problem)
    plugs.plug(0, 1, 'another')
    script.put((0.04, 6))
    until(lambda: 'is not the camera' in feed.problem)
    assert shown == [1, 5]
    plugs.plug(2, 1, 'a')
    until(lambda: 6 in shown)
    assert feed.problem == ''
    script.put(None)
    camera.close()
