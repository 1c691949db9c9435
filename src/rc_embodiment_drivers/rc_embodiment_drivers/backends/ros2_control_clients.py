"""Notices another client, such as MoveIt, that moves the robot through a controller's action."""

import math

from action_msgs.msg import GoalStatus, GoalStatusArray
from rclpy.node import Node

from rc_core import clock
from rc_core.backend import RobotError
from rc_core.readings import OUTAGE
from rc_runtime import qos
from rc_runtime.polling import Polled

_RUNNING = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)
# Seconds: however short the goal was, the driver must count the robot as having been out of reach.
_REMEMBERED_FOR = 2 * OUTAGE


class OtherClients:
    """Watches one trajectory controller. The backend uses its topic, so any goal is another's."""

    def __init__(self, node: Node, controller: str) -> None:
        self._node = node
        self._controller = controller
        self._topic = f'{controller}/follow_joint_trajectory/_action/status'
        self._statuses = Polled(node, GoalStatusArray, self._topic, qos.STATE)
        self.subscription = self._statuses.subscription
        self._running = False
        self._ran_at = -math.inf

    def check(self) -> None:
        """Raises RobotError while a goal runs, and for a moment after it."""
        for statuses, _ in self._statuses.take():
            self._running = any(goal.status in _RUNNING for goal in statuses.status_list)
        # A controller that dies does not say that its goal is over.
        self._running = self._running and self._node.count_publishers(self._topic) > 0
        if self._running:
            self._ran_at = clock.now()
        if clock.now() - self._ran_at < _REMEMBERED_FOR:
            raise RobotError(
                f'another program has sent the controller {self._controller} a goal: '
                'wait until that ends, or cancel it'
            )
