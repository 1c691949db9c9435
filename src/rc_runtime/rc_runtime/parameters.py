"""Declares described, read-only parameters: what a node was started with holds until it exits."""

import json
from pathlib import Path
from typing import TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node

from rc_core.embodiment import LIMIT_UNITS, Embodiment, Joint, load_embodiment
from rc_core.errors import UserError
from rc_core.files import site_folder
from rc_core.models import parse
from rc_core.start_pose import WithStartPose, full_pose
from rc_core.wire import DEFAULT_ARENA
from rc_core.workspace import Workspace

T = TypeVar('T', str, float, int, bool)

_UNITS = {'gripper': 'ranges', 'base': '(m/s or rad/s)'}


def declare(node: Node, name: str, default: T, description: str) -> T:
    descriptor = ParameterDescriptor(description=description, read_only=True)
    try:
        value: T = node.declare_parameter(name, default, descriptor).value
    except InvalidParameterTypeException:
        raise UserError(f'parameter {name} must be of type {type(default).__name__}') from None
    return value


def declare_embodiment(node: Node) -> Embodiment:
    description = "A shipped embodiment's name, or the path of an embodiment file."
    robot = load_embodiment(declare(node, 'embodiment', 'so101', description))
    cameras = "The site's cameras, with spaces between them, if not the robot's usual ones."
    return robot.with_cameras(declare(node, 'camera_names', '', cameras).split())


def declare_home(node: Node, limited: Embodiment) -> dict[str, float]:
    """The site's start pose, in full."""
    description = "The site's start pose, as a JSON object of positions by joint."
    given = json.loads(declare(node, 'home', '{}', description))
    return full_pose(limited, parse(WithStartPose, {'home': given}).home)


def declare_limits(node: Node, robot: Embodiment) -> Embodiment:
    def declare_limit(joint: Joint, limit: str) -> float:
        unit = LIMIT_UNITS[limit].replace('rad', _UNITS.get(joint.kind, 'rad'))
        description = f"In {unit}. It may be tighter than the robot's own, never looser."
        return declare(
            node, f'limits.{joint.name}.{limit}', float(getattr(joint, limit)), description
        )

    limits = {}
    for joint in robot.joints:
        limits[joint.name] = {limit: declare_limit(joint, limit) for limit in LIMIT_UNITS}
    limited = robot.tightened(limits)
    walking = declare(node, 'walking', False, 'Whether base velocities may be other than zero.')
    return limited if walking else limited.standing_still()


def declare_workspace(node: Node, robot: Embodiment) -> tuple[Workspace, Path]:
    """The workspace of the site's config, and the folder that keeps the operator's height."""
    shape = robot.shape
    default = Workspace(surface=shape.surface if shape and shape.stands_on_surface else None)
    description = 'The work surface and the keep-out boxes, as a JSON object.'
    given = declare(node, 'workspace', default.model_dump_json(), description)
    folder = declare(node, 'data', str(site_folder('site')), "The site's folder.")
    return parse(Workspace, json.loads(given), 'workspace'), Path(folder)


def declare_arena(node: Node) -> str:
    description = "A single lab's loopback host:port, or the path of an invitation."
    return declare(node, 'arena', DEFAULT_ARENA, description)
