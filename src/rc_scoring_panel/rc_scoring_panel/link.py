"""The panel's connection to a site: the console and the cameras, spun off the GUI thread."""

import threading
from typing import Any

from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Image

from rc_runtime import qos, topics
from rc_runtime.console import Console
from rc_runtime.polling import Sampled
from rc_runtime.scheduling import Inbox

NODE_NAME = 'scoring_panel'
FRAME_TIMEOUT = 1.0


class Link:
    """Spins `node`, which nothing else may spin, until closed."""

    def __init__(self, node: Node) -> None:
        self.console = Console(node)
        self._node = node
        self._cameras: dict[str, Sampled] = {}
        self._inbox = Inbox(node)
        self._closing = False
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._thread = threading.Thread(target=self._spin, name='ros', daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        """False once ROS is shut down, which rqt's signal handlers do while the window is open."""
        return bool(self._node.context.ok())

    def watch_cameras(self, names: tuple[str, ...]) -> None:
        self._inbox.post(self._subscribe, names)

    def image(self, camera: str) -> Any:
        """The camera's newest message, or None if there is none or it is stale."""
        sampled = self._cameras.get(camera)
        return sampled.get() if sampled else None

    def close(self) -> None:
        self._closing = True
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()

    def _spin(self) -> None:
        try:
            while not self._closing and self._node.context.ok():
                self._executor.spin_once()
        except ExternalShutdownException:
            pass

    def _subscribe(self, names: tuple[str, ...]) -> None:
        earlier, self._cameras = self._cameras, {}
        for camera in earlier.values():
            self._node.destroy_subscription(camera.subscription)
        self._cameras = {
            name: Sampled(self._node, Image, topics.camera(name), qos.SENSOR, FRAME_TIMEOUT)
            for name in names
        }
