"""Described, read-only parameters: what a node was started with holds until it exits."""

from typing import TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node

from rc_core.embodiment import Embodiment, load_embodiment
from rc_core.errors import UserError
from rc_core.wire import DEFAULT_ARENA

T = TypeVar('T', str, float, int, bool)


def declare(node: Node, name: str, default: T, description: str) -> T:
    descriptor = ParameterDescriptor(description=description, read_only=True)
    try:
        value: T = node.declare_parameter(name, default, descriptor).value
    except InvalidParameterTypeException:
        raise UserError(f'parameter {name} must be of type {type(default).__name__}') from None
    return value


def declare_embodiment(node: Node) -> Embodiment:
    description = "A shipped embodiment's name, or the path of an embodiment file."
    return load_embodiment(declare(node, 'embodiment', 'so101', description))


def declare_arena(node: Node) -> str:
    return declare(node, 'arena', DEFAULT_ARENA, "The arena's address, as host:port.")
