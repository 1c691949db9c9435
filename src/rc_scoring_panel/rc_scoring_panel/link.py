"""Connects the panel to a site's console and cameras, on a thread apart from the GUI's."""

import threading
import time
import traceback
from typing import Any

from rclpy.exceptions import InvalidHandle
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Image

from rc_runtime import qos, topics
from rc_runtime.console import Console
from rc_runtime.polling import Sampled
from rc_runtime.scheduling import Inbox

NODE_NAME = 'scoring_panel'
FRAME_TIMEOUT = 1.0
_PAUSE_AFTER_ERROR = 0.1


class Link:
    """Spins `node`, which nothing else may spin, until closed."""

    def __init__(self, node: Node) -> None:
        self.console = Console(node)
        self._node = node
        self._cameras: dict[str, Sampled] = {}
        self._inbox = Inbox(node)
        self._closing = False
        self.error = ''  # the last that a callback raised
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._thread = threading.Thread(target=self._spin, name='ros', daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        """Say whether ROS is up. rqt's signal handlers shut it down while the window is open."""
        return bool(self._node.context.ok())

    def watch_cameras(self, names: tuple[str, ...]) -> None:
        self._inbox.post(self._subscribe, names)

    def image(self, camera: str) -> Any:
        """Return the camera's newest message, or None if there is none or it is stale."""
        sampled = self._cameras.get(camera)
        try:
            return sampled.get() if sampled else None
        except InvalidHandle:
            # rqt's handler of Ctrl-C can close the plugin in the middle of a refresh.
            return None

    def close(self) -> None:
        self._closing = True
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()

    def _spin(self) -> None:
        while not self._closing and self.alive:
            try:
                self._executor.spin_once()
            except ExternalShutdownException:
                return
            except Exception as error:  # noqa: BLE001 - or the panel would hear the site no more
                self.error = repr(error)
                self._node.get_logger().error(traceback.format_exc())
                time.sleep(_PAUSE_AFTER_ERROR)

    def _subscribe(self, names: tuple[str, ...]) -> None:
        earlier, self._cameras = self._cameras, {}
        for camera in earlier.values():
            self._node.destroy_subscription(camera.subscription)
        self._cameras = {
            name: Sampled(self._node, Image, topics.camera(name), qos.SENSOR, FRAME_TIMEOUT)
            for name in names
        }
