"""Connects to one ros2_control controller: reads its parameters, and publishes its commands."""

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from rc_core import clock
from rc_core.backend import RobotError
from rc_embodiment_drivers.backends.ros2_control_activity import REMEMBERED_FOR
from rc_embodiment_drivers.backends.ros2_control_description import Description
from rc_embodiment_drivers.backends.ros2_control_parameters import RemoteParameters
from rc_embodiment_drivers.backends.ros2_control_receipts import Receipts
from rc_embodiment_drivers.backends.ros2_control_settings import JUDGED
from rc_runtime import qos


class Link:
    """Sends one controller its commands.

    A forward controller's commands carry no names, so its order is asked, never assumed.
    """

    def __init__(
        self, node: Node, name: str, kind: Any, topic: str, max_delay: float, read_only: bool
    ) -> None:
        """It is late if it takes over `max_delay` seconds to accept a command."""
        self.name = name
        self.topic = f'{name}/{topic}'
        self.managed = False  # whether it runs in a controller manager, once it has answered
        self.cycle = 0.0  # the seconds between its updates, if it is managed
        self.on_velocity = False  # whether it commands the velocity interface
        self.description = Description(node, name)
        self._node = node
        self._publisher = None
        if not read_only:
            self._publisher = node.create_publisher(kind, self.topic, qos.COMMAND)
        self._parameters = RemoteParameters(node, name, JUDGED)
        self._receipts = Receipts(node, name)
        self._max_delay = max_delay
        self._taken_at = self._late_at = -math.inf

    def settings(self) -> dict[str, Any]:
        """Its parameters. Raises RobotError unless it listens to us, and to nothing else."""
        if self._publisher is None:
            listeners = self._node.count_subscribers(self.topic)
        else:
            listeners = self._publisher.get_subscription_count()
        if not listeners:
            self._parameters.forget()
            raise RobotError(
                f'the controller {self.name} is not listening on {self.topic}: start its '
                "controller manager in the site's environment, and spawn the controller"
            )
        if self._publisher is not None and self._node.count_publishers(self.topic) > 1:
            raise RobotError(f'something else also publishes on {self.topic}')
        settings = self._parameters.get()
        if settings is None or not self._receipts.ready:
            raise RobotError(f'the controller {self.name} has not said which joints it has')
        if not settings.get('joints'):
            raise RobotError(f'the controller {self.name} has no `joints` parameter')
        self.managed = 'update_rate' in settings
        self.cycle = 1 / settings['update_rate'] if settings.get('update_rate') else 0.0
        self.on_velocity = 'velocity' in settings.get('command_interfaces', ())
        return settings

    def check_in_time(self) -> None:
        """Raise RobotError if it has lately been late in taking a command."""
        if clock.now() - self._late_at < REMEMBERED_FOR:
            raise RobotError(
                f'the controller {self.name} took over {self._max_delay:g} s to accept a command: '
                'run its controller manager with real-time priority, or on a less busy computer'
            )

    def send(self, make: Callable[[], Any], instead: Callable[[], Any] | None = None) -> None:
        """Send a message, and wait until the controller has taken it.

        If it is late, raise RobotError. `instead` then makes a message that replaces the first,
        since a controller keeps only the newest of those that wait for it.
        """
        if self._publisher is None:
            raise RobotError('the connection is read-only')
        # Or two commands that come in a bunch would act as one long step.
        time.sleep(max(self._taken_at + self.cycle - clock.now(), 0))
        deadline = clock.now() + self._max_delay
        self._publisher.publish(make())
        self._receipts.ask()
        if (taken_at := self._receipts.wait(deadline)) is not None:
            self._taken_at = taken_at
            return
        if instead is not None:
            self._publisher.publish(instead())
        self._late_at = clock.now()
        self.check_in_time()

    def close(self) -> None:
        self._parameters.close()
        self._receipts.close()
        self.description.close()
        if self._publisher is not None:
            self._node.destroy_publisher(self._publisher)
