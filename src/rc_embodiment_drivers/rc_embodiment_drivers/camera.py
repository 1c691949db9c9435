"""Runs the camera node, which publishes each configured camera as RGB on the site's own topic."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
from rclpy.node import Node
from sensor_msgs.msg import Image

from rc_core import clock
from rc_core.backend import Frame
from rc_core.models import parse
from rc_embodiment_drivers.cameras.feed import Feed
from rc_embodiment_drivers.cameras.sources import CameraSource
from rc_embodiment_drivers.cameras.topic import TopicCamera
from rc_embodiment_drivers.cameras.usb import UsbCamera
from rc_runtime import qos, topics
from rc_runtime.diagnostics import ERROR, OK, Health, publish_diagnostics
from rc_runtime.images import to_message
from rc_runtime.parameters import declare, declare_embodiment
from rc_runtime.process import Wiring, run_node


def declare_cameras(node: Node) -> dict[str, Callable[[Feed], Wiring]]:
    """For each camera, the call that starts it."""
    sources = declare(node, 'cameras', '{}', "Each camera's source, as a JSON object.")
    bindings = declare(node, 'bindings', '{}', "Each USB camera's identity, as a JSON object.")
    starters: dict[str, Callable[[Feed], Wiring]] = {}
    for name, fields in json.loads(sources).items():
        source = parse(CameraSource, fields, f'cameras.{name}')
        if source.topic:
            starters[name] = partial(TopicCamera, node, source.topic)
        else:
            starters[name] = partial(UsbCamera, source, json.loads(bindings).get(name))
    return starters


class CameraNode:
    """Opens the configured cameras, and reports their health."""

    def __init__(self, node: Node) -> None:
        self._node = node
        rate = declare_embodiment(node).control_rate
        # OpenCV's pool of threads would take every core from the control loop.
        cv2.setNumThreads(0)
        self._feeds: dict[str, Feed] = {}
        self._cameras = []
        for name, start in declare_cameras(node).items():
            # Reliable, as REP-2003 asks of drivers, so that every kind of subscriber can listen.
            publisher = node.create_publisher(Image, topics.camera(name), qos.COMMAND)
            self._feeds[name] = Feed(rate, partial(self._publish, name, publisher), clock.now)
            self._cameras.append(start(self._feeds[name]))
        self._logged = dict.fromkeys(self._feeds, '')
        publish_diagnostics(node, self._health)

    def close(self) -> None:
        for camera in self._cameras:
            camera.close()

    def _publish(self, name: str, publisher: Any, frame: Frame) -> None:
        image = to_message(frame)
        image.header.stamp = self._node.get_clock().now().to_msg()
        image.header.frame_id = f'{name}_camera_optical'
        publisher.publish(image)

    def _health(self) -> Health:
        problems = {name: feed.problem for name, feed in self._feeds.items()}
        for name, problem in problems.items():
            if problem and problem != self._logged[name]:
                self._node.get_logger().warning(f'The {name} camera: {problem}')
            elif self._logged[name] and not problem:
                self._node.get_logger().info(f'The {name} camera works.')
        self._logged = problems
        values = {f'{name} frames': feed.frames for name, feed in self._feeds.items()}
        message = '; '.join(f'{name}: {problem}' for name, problem in problems.items() if problem)
        return Health(ERROR if message else OK, message or 'streaming', values)


def main() -> None:
    run_node('camera', CameraNode)


if __name__ == '__main__':
    main()
