import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import rclpy
from cyclonedds.builtin import BuiltinDataReader, BuiltinTopicDcpsPublication
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState

from rc_core.backend import RobotError
from rc_core.errors import UserError
from rc_core.problems import Problem
from rc_embodiment_drivers.backends import stream, unitree_parts
from rc_msgs.msg import ActionChunk, DriverState
from rc_runtime import dds, qos, topics
from wire_fakes.g1 import DOMAIN, SET_VELOCITY
from wire_fakes.rig import Rig, away_from_home, problem, until

FORWARD = [0.2, -0.1, 0.3]


@pytest.fixture
def g1(unitree_device):
    return unitree_device


def walking(g1):
    return np.append(g1.embodiment.vector('home')[:-3], FORWARD)


def velocities(g1):
    assert {api for api, _ in g1.sport.calls} <= {SET_VELOCITY}
    assert all(call['duration'] <= 0.3 for _, call in g1.sport.calls)
    return [call['velocity'] for _, call in g1.sport.calls]


def keep_commanding(backend, positions):
    def step():
        backend.read()
        backend.command(positions)
        time.sleep(1 / 30)

    return step


def test_the_weight_ramps_up_and_down_and_standing_takes_no_locomotion_call(g1):
    backend = g1.connect()
    until(lambda: 1.0 in g1.weights, keep_commanding(backend, g1.pose()))
    backend.hold(g1.pose())
    rising = list(g1.weights)
    g1.disconnect()
    until(lambda: g1.weights[-1] == 0)
    falling = g1.weights[len(rising) :]
    assert rising == sorted(rising)
    assert falling == sorted(falling, reverse=True)
    assert np.abs(np.diff([0, *g1.weights])).max() < 0.2
    assert g1.sport.calls == []


def test_the_arms_get_the_torque_that_carries_them_and_the_waist_and_legs_get_none(g1):
    backend = g1.connect()
    until(lambda: g1.weights, keep_commanding(backend, g1.pose()))
    # What Unitree's URDF gives at the home pose, for the left arm.
    left = np.array([-3.04, 3.36, 1.23, -2.76, -0.01, -0.55, 0.56])
    assert g1.torques[15:22] == pytest.approx(left, abs=0.02)
    assert g1.torques[22:29] == pytest.approx(left * [1, -1, -1, 1, -1, 1, -1], abs=0.02)
    assert not any(g1.torques[:15] + g1.torques[29:])


def test_after_a_driver_died_the_arms_are_not_handed_back_for_an_instant(g1):
    dying = g1.connect()
    until(lambda: g1.weights, keep_commanding(dying, g1.pose()))
    dying._disconnect()
    dying._engaged = False
    backend = g1.connect()
    g1.weights.clear()
    until(lambda: 1.0 in g1.weights, keep_commanding(backend, g1.pose()))
    assert set(g1.weights[1:]) <= {1.0}

    g1.disconnect()
    backend = g1.connect()
    until(lambda: g1.weights[-1] == 0)
    until(lambda: g1.weights[-1], keep_commanding(backend, g1.pose()))
    assert next(weight for weight in g1.weights[g1.weights.index(0) :] if weight) < 0.2


def test_a_stop_is_zero_velocity_and_then_silence(g1):
    rig = Rig(g1)
    rig.start(walking(g1))
    rig.until(lambda: FORWARD in velocities(g1))
    rig.monitor.stop()
    rig.finish()
    rig.until(lambda: velocities(g1)[-1] == [0, 0, 0])
    calls = len(g1.sport.calls)
    for _ in range(5):
        rig.tick()
    assert len(g1.sport.calls) == calls
    assert not rig.measured[-3:].any()


def test_a_velocity_ends_when_commands_do_and_a_refused_one_is_a_fault(g1):
    backend = g1.connect()
    until(lambda: velocities(g1), keep_commanding(backend, walking(g1)))
    until(lambda: velocities(g1)[-1] == [0, 0, 0])
    g1.sport.code = 7301
    with pytest.raises(RobotError, match='code 7301'):
        until(lambda: False, keep_commanding(backend, walking(g1)))


def test_the_arms_keep_their_stream_when_a_hand_is_lost(g1):
    backend = g1.connect()
    until(lambda: g1.weights, keep_commanding(backend, g1.pose()))
    g1.silent = {'left'}
    until(lambda: problem(backend) == 'no signal from the left hand')
    sent = len(g1.weights)
    until(lambda: len(g1.weights) > sent + 3)


def test_the_right_hands_fingers_can_be_wired_the_other_way(g1):
    g1.place(np.zeros(34))
    g1.states['right'].motor_state[3].q = g1.states['left'].motor_state[3].q = 0.5
    backend = g1.connect(read_only=True, right_hand_first_finger='index')

    def bent():
        positions = zip(g1.embodiment.joint_names, backend.read().positions, strict=True)
        return [name for name, angle in positions if angle == 0.5]

    until(lambda: bent() == ['left_middle_0', 'right_index_0'])


def test_a_wrong_network_is_refused_before_it_is_joined(g1, monkeypatch):
    monkeypatch.delattr(unitree_parts, 'join')
    with pytest.raises(UserError, match=r"no 'absent0'; choose from .*lo"):
        g1.connect(interface='absent0')
    monkeypatch.setenv('ROS_DOMAIN_ID', str(DOMAIN))
    with pytest.raises(UserError, match='ros_domain_id: '):
        g1.connect()


def after_states(g1, part, count=25):
    """Wait until the part has sent all its glitches, and then this many true states."""
    until(lambda: not g1.glitches[part])
    enough = g1.sent[part] + count
    until(lambda: g1.sent[part] > enough)


@pytest.mark.parametrize(
    ('part', 'number', 'joint', 'hot', 'cooling', 'cool'),
    [
        ('body', 18, 'left_elbow', [80, 30], [71, 30], [70, 30]),
        ('body', 12, 'waist_yaw', [30, 110], [30, 101], [30, 100]),
        ('right', 0, 'right_thumb_0', [80, 30], [71, 30], [70, 30]),
    ],
)
def test_a_motor_is_overheated_until_it_cools(g1, part, number, joint, hot, cooling, cool):
    backend, motor = g1.connect(read_only=True), g1.states[part].motor_state[number]
    motor.temperature = [79, 109]
    g1.glitches[part] = [(number, {'temperature': [255, 255]})]
    after_states(g1, part)
    assert backend.read().overheated == ()
    motor.temperature = hot
    until(lambda: backend.read().overheated == (joint,))
    motor.temperature = cooling
    after_states(g1, part)
    assert backend.read().overheated == (joint,)
    motor.temperature = cool
    until(lambda: backend.read().overheated == ())


@pytest.mark.parametrize('wrong', [1.5, float('nan')])
def test_a_wrong_first_reading_from_a_part_that_is_back_moves_nothing(g1, wrong):
    backend, pose = g1.connect(), g1.pose()
    until(lambda: g1.weights, keep_commanding(backend, pose))
    g1.silent = {'body'}
    until(lambda: problem(backend) == 'no signal from the G1')
    after_states(g1, 'left')  # by when the backend's thread has seen the loss too
    g1.glitches['body'] = [(15, {'q': wrong})] * 2
    commands = len(g1.weights)
    g1.plug()
    until(lambda: len(g1.weights) > commands + 10)
    assert g1.pose() == pytest.approx(pose, abs=0.002)
    assert g1.largest_jump < 0.002


def test_the_arms_are_not_taken_over_at_a_wrong_reading(g1):
    backend, pose = g1.connect(), g1.pose()
    g1.glitches['body'] = [(15, {'q': 1.5}), *[(15, {})] * 5] * 1000
    until(lambda: backend.read().positions[0] == 1.5, lambda: time.sleep(0.002))
    backend.command(pose)
    until(lambda: len(g1.weights) > 5)
    assert g1.largest_jump < 0.002


class RemoteGate:
    """The gate inside a driver process, as the safety monitor's node reaches it."""

    def __init__(self, node):
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._commands = node.create_publisher(ActionChunk, topics.DRIVER_COMMANDS, qos.COMMAND)
        node.create_subscription(JointState, topics.JOINT_STATES, self._on_joints, qos.SENSOR)
        node.create_subscription(DriverState, topics.DRIVER_STATE, self._on_state, qos.STATE)
        self._positions, self.problem, self.fault = None, Problem('not started'), ''

    def _on_joints(self, joints):
        self._positions = np.array(joints.position)

    def _on_state(self, state):
        self.problem = Problem(state.problem) if state.problem else None
        self.motion = state.rollout_id
        self.fault, self.detail = state.fault, state.detail

    def poll(self):
        self._positions = None
        for _ in range(2):
            self._executor.spin_once(timeout_sec=0)
        return self._positions

    def command(self, motion, names, values, slow_move):
        mode = slow_move or 'position'
        self._commands.publish(
            ActionChunk(rollout_id=motion, mode=mode, joint_names=names, values=values)
        )

    def hold(self, motion):
        self._commands.publish(ActionChunk(rollout_id=motion, mode='hold'))


@pytest.fixture
def monitor_node(monkeypatch):
    for name, value in dds.environment().items():
        monkeypatch.setenv(name, value)
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node('safety_monitor', namespace=f'/g1_{os.getpid()}', context=context)
    yield node
    node.destroy_node()
    rclpy.shutdown(context=context, uninstall_handlers=False)


@pytest.fixture
def driver(g1, monitor_node):
    parameters = {'embodiment': 'g1', 'backend': 'unitree'}
    parameters['backend_options'] = json.dumps(g1.options)
    command = [sys.executable, '-m', 'rc_embodiment_drivers.driver', '--ros-args']
    command += ['-r', f'__ns:={monitor_node.get_namespace()}']
    for name, value in parameters.items():
        command += ['-p', f'{name}:={json.dumps(value)}']
    with subprocess.Popen(command) as process:
        yield process
        process.kill()


def test_the_driver_node_runs_a_rollout_with_each_dds_in_its_own_domain(g1, monitor_node, driver):
    rig = Rig(g1, RemoteGate(monitor_node))
    target = away_from_home(rig.robot, 0.09)
    target[-3:] = FORWARD
    attempts = iter(range(100))

    def run():
        # This driver keeps real time, so a busy machine may stop a rollout.
        rig.tick()
        if not rig.monitor.moving and not rig.monitor.blockers():
            rig.monitor.reset()
            rig.start(target, f'rollout_{next(attempts)}')

    until(lambda: rig.near(target, 0.005) and FORWARD in velocities(g1), run, timeout=40)
    assert g1.pose()[:-3] == pytest.approx(target[:-3], abs=0.005)

    writers = BuiltinDataReader(g1.participant, BuiltinTopicDcpsPublication).read(1000)
    robot_topics = {writer.topic_name for writer in writers}
    ros_topics = {name for name, _ in monitor_node.get_topic_names_and_types()}
    assert 'rt/arm_sdk' in robot_topics
    assert not [name for name in robot_topics if 'joint_states' in name or 'rosout' in name]
    assert f'{monitor_node.get_namespace()}/joint_states' in ros_topics
    assert not ros_topics & {'/arm_sdk', '/lowstate'}

    driver.send_signal(signal.SIGINT)
    assert driver.wait(30) == 0
    until(lambda: (g1.weights[-1], velocities(g1)[-1]) == (0, [0, 0, 0]))


@pytest.mark.parametrize(('kept_for', 'lead'), [(60, -0.5), (0, 0)])
def test_a_hand_keeps_its_grip_through_a_short_silence_only(g1, monkeypatch, kept_for, lead):
    monkeypatch.setattr(stream, 'GRIP_KEPT_FOR', kept_for)
    backend = g1.connect()
    pose, finger = backend.read().positions, g1.embodiment.joint_names.index('left_index_0')
    g1.blocked = g1.silent = {'left'}
    backend.command(pose - 0.5 * (np.arange(len(pose)) == finger))
    # A reading is too old a moment before the part counts as lost.
    until(lambda: problem(backend) and any(part.stream._lost for part in backend._parts))
    g1.plug()
    until(lambda: not problem(backend))
    assert backend.read().goal[finger] - pose[finger] == pytest.approx(lead, abs=0.001)
