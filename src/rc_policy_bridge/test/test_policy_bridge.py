import uuid
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import rclpy
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image

from harness import wait_for
from rc_msgs.action import RunRollout
from rc_msgs.msg import DriverState
from rc_policy_bridge import policy_bridge
from rc_runtime import qos, topics
from rc_runtime.images import to_message


@pytest.fixture
def bridge():
    """With no driver yet, and a server that ends every stream in place of an arena."""
    server = grpc.server(ThreadPoolExecutor(1))
    arena = Parameter('arena', value=f'127.0.0.1:{server.add_insecure_port("127.0.0.1:0")}')
    server.start()
    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    node = rclpy.create_node(
        'bridge',
        namespace=f'/bridge_{uuid.uuid4().hex}',
        context=context,
        parameter_overrides=[arena],
    )
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    bridge = policy_bridge.PolicyBridgeNode(node)
    yield bridge
    bridge.close()
    node.destroy_node()
    rclpy.shutdown(context=context)
    server.stop(None)


def run_rollout(bridge, on_feedback):
    def spin_until(condition):
        return wait_for(lambda: bridge.node.executor.spin_once(0.02) or condition(), 'the bridge')

    client = ActionClient(bridge.node, RunRollout, '~/run_rollout')
    spin_until(client.server_is_ready)
    goal = spin_until(client.send_goal_async(RunRollout.Goal(), on_feedback).result)
    result = spin_until(goal.get_result_async().result).result
    client.destroy()
    return result


def test_a_rollout_waits_for_a_driver_that_is_found_late(bridge, monkeypatch):
    monkeypatch.setattr(policy_bridge, 'DISCOVERY_TIMEOUT', 60)
    driver = bridge.node.create_publisher(DriverState, topics.DRIVER_STATE, qos.STATE)
    cameras = [
        bridge.node.create_publisher(Image, topics.camera(name), qos.SENSOR)
        for name in bridge.embodiment.cameras
    ]

    def appear(_):
        driver.publish(DriverState())
        for camera in cameras:
            camera.publish(to_message(np.zeros((8, 8, 3), np.uint8)))

    assert run_rollout(bridge, appear).detail == 'the connection to the arena was lost'


def test_a_driver_that_is_never_found_is_the_fault_of_the_site(bridge, monkeypatch):
    monkeypatch.setattr(policy_bridge, 'DISCOVERY_TIMEOUT', 0.1)
    result = run_rollout(bridge, None)
    assert result.ending == 'site_fault'
    assert 'no signal from the driver' in result.detail
