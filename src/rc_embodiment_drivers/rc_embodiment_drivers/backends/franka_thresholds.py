"""Gives a Franka the collision thresholds of DROID. droid.launch.py runs this as a program."""

import signal
import sys

from rclpy import spin_until_future_complete

from rc_runtime.process import ros_node

SERVICE = '/service_server/set_full_collision_behavior'
THRESHOLD = 40.0  # N m at each joint, and N or N m along and about each axis of the flange
_START_TIME, _REPLY_TIME = 60.0, 10.0  # s


def set_thresholds() -> str:
    """Return why the arm has not taken them, or nothing. A moving arm takes none."""
    from franka_msgs.srv import SetFullCollisionBehavior  # type: ignore[import-not-found]

    request = SetFullCollisionBehavior.Request()
    for field in request.get_fields_and_field_types():
        getattr(request, field)[:] = THRESHOLD
    with ros_node('franka_thresholds') as node:
        client = node.create_client(SetFullCollisionBehavior, SERVICE)
        if not client.wait_for_service(_START_TIME):
            return f'{SERVICE} has not appeared'
        reply = client.call_async(request)
        spin_until_future_complete(node, reply, timeout_sec=_REPLY_TIME)
        if not reply.done():
            return f'{SERVICE} does not answer'
        return '' if reply.result().success else reply.result().error or 'it gives no reason'


if __name__ == '__main__':
    # The launch interrupts this when the arm's manager dies, and a traceback would bury the cause.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if problem := set_thresholds():
        sys.exit(f"The arm did not take DROID's reflex thresholds: {problem}")
