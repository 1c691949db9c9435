"""Refuses joint states from a node that does not read the robot itself, whatever it is called."""

from collections.abc import Collection
from posixpath import join

from rclpy.node import Node

from rc_core.backend import RobotError

# What any node may subscribe to. Neither carries a joint's position.
_HOUSEKEEPING = ('/parameter_events', '/clock')
CURE = "name the joint_state_broadcaster's own topic in backend_options.joint_states"


def first_hand_publishers(node: Node, topic: str, command_topics: Collection[str]) -> list[str]:
    """The full names of a topic's publishers. Raises RobotError if one may be a relay.

    A relay goes on stamping its last reading after its source has fallen silent, and nothing in
    the messages shows it. But it has to subscribe to something, and a broadcaster does not.
    """
    names = []
    nodes = node.get_node_names_and_namespaces()
    for publisher in node.get_publishers_info_by_topic(topic):
        owner = (publisher.node_name, publisher.node_namespace)
        name = join(publisher.node_namespace, publisher.node_name)
        if nodes.count(owner) > 1:
            raise RobotError(
                f'{topic} comes from one of several nodes named {name}: rename one, or wait half '
                'a minute if it has just been restarted'
            )
        try:
            heard = node.get_subscriber_names_and_types_by_node(*owner)
        except RuntimeError:
            raise RobotError(f'{topic} has a publisher that is no known node: {CURE}') from None
        for source, _ in heard:
            if source not in _HOUSEKEEPING and source not in command_topics:
                raise RobotError(
                    f'{topic} comes from {name}, which listens to {source} and so may repeat old '
                    f'readings as new: {CURE}'
                )
        names.append(name)
    return names
