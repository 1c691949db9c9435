"""Publishes a node's health on /diagnostics, once a second (REP-107)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from rc_runtime import qos
from rc_runtime.scheduling import every

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


@dataclass(frozen=True)
class Health:
    """Holds a node's level, its message and any figures."""

    level: bytes
    message: str
    values: Mapping[str, object] = field(default_factory=dict)


def publish_diagnostics(node: Node, check: Callable[[], Health]) -> None:
    publisher = node.create_publisher(DiagnosticArray, '/diagnostics', qos.EVENT)

    def publish() -> None:
        health = check()
        status = DiagnosticStatus(
            level=health.level,
            name=node.get_fully_qualified_name(),
            message=health.message,
            hardware_id=node.get_namespace(),
            values=[KeyValue(key=key, value=str(value)) for key, value in health.values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(message)

    every(node, 1.0, publish)
