"""Checks with their controller managers that controllers are active, and run at full speed."""

import re
from collections.abc import Iterable
from posixpath import dirname, join

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Float64

from rc_core import clock
from rc_core.backend import RobotError
from rc_embodiment_drivers.backends.ros2_control_activity import ActivityReports
from rc_embodiment_drivers.backends.ros2_control_parameters import RemoteParameters
from rc_runtime import qos
from rc_runtime.polling import Polled, Sampled

# A controller can be out of action for this many seconds between two reports, unseen.
MAX_REPORT_PERIOD = 0.05
# By how many seconds a report may be late.
MAX_REPORT_DELAY = 0.5

_PERIOD = 'diagnostic_updater.period'
_UPSTREAM_PERIOD = 1.0
# Every node shares the topic, and the one report of a short lapse must not be lost.
_REPORTS = QoSProfile(depth=100, reliability=ReliabilityPolicy.RELIABLE)
# Where Universal Robots' driver publishes the pendant's slider, in percent.
_SLIDER = 'speed_scaling_state_broadcaster/speed_scaling'
_FULL_SPEED = 99.0
_SLIDER_FORGOTTEN_AFTER = 2.0


class Managers:
    """Checks with the managers that the controllers are active.

    An inactive controller still subscribes, and drops what it gets. Only its manager tells.
    """

    def __init__(self, node: Node, controllers: Iterable[str]) -> None:
        self._node = node
        self._diagnostics = Polled(node, DiagnosticArray, '/diagnostics', _REPORTS)
        self._reports = ActivityReports(clock.now)
        self._settings: dict[str, RemoteParameters] = {}
        self._sliders = {
            topic: Sampled(node, Float64, topic, qos.SENSOR, _SLIDER_FORGOTTEN_AFTER)
            for topic in {join(dirname(name), _SLIDER) for name in controllers}
        }

    def listen(self) -> None:
        """Take in the reports that have come."""
        for message, came_at in self._diagnostics.take():
            statuses = {
                status.name: {item.key: item.value for item in status.values}
                for status in message.status
            }
            self._reports.hear(statuses, came_at)

    def knows(self, controller: str) -> bool:
        return self._reports.of(controller) is not None

    def check_active(self, controller: str, *, managed: bool) -> None:
        """Raise RobotError if it is out of action, or if it has a manager that would not tell."""
        activity = self._reports.of(controller)
        if activity and activity.lapse:
            raise RobotError(activity.lapse)
        if not managed:
            return
        if activity is None or activity.age > self._period(activity.manager) + MAX_REPORT_DELAY:
            raise RobotError(
                f'no controller manager reports on {controller}: check that its manager runs, and '
                'that its /diagnostics topic is not remapped'
            )

    def check_full_speed(self) -> None:
        """Raise RobotError if the robot slows itself, since its controller would fight that."""
        for topic, slider in self._sliders.items():
            percent = slider.get()
            if percent is not None and not percent.data >= _FULL_SPEED:
                raise RobotError(
                    f'{topic} says that the robot runs at {percent.data:.0f}% of its speed: start '
                    "its program, set its slider to 100%, and slow it with the site's `limits`"
                )

    def close(self) -> None:
        for settings in self._settings.values():
            settings.close()
        for polled in (self._diagnostics, *self._sliders.values()):
            self._node.destroy_subscription(polled.subscription)

    def _period(self, manager: str) -> float:
        if manager not in self._settings:
            wanted = re.compile(re.escape(_PERIOD))
            self._settings[manager] = RemoteParameters(self._node, manager, wanted)
        settings = self._settings[manager].get()
        if settings is None:
            raise RobotError(f'{manager} has not said how often it reports: check that it runs')
        if settings.get(_PERIOD, 0) > MAX_REPORT_PERIOD:
            raise RobotError(
                f'{manager} reports too seldom for a controller that drops out to be noticed: set '
                f'`diagnostic_updater: {{period: {MAX_REPORT_PERIOD}, use_fqn: true}}` in its '
                'parameters, and restart it'
            )
        return float(settings.get(_PERIOD, _UPSTREAM_PERIOD))
