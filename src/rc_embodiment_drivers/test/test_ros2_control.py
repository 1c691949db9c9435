from pathlib import Path

import numpy as np
import pytest
import yaml
from builtin_interfaces.msg import Duration, Time
from rclpy.parameter import Parameter
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from harness import destroy
from harness.controller import rejection
from rc_core.backend import RobotError
from rc_core.errors import UserError
from rc_embodiment_drivers.backends.ros2_control_robots import franka_reflex
from rc_embodiment_drivers.backends.ros2_control_states import JointStates
from rc_runtime import qos
from wire_fakes.rig import Rig, away_from_home, problem, until
from wire_fakes.ros2_control import FakeDroid

CONFIG = Path(__file__).parents[3] / 'config'


@pytest.fixture
def droid(ros2_control_device):
    return ros2_control_device


def connected(device):
    backend = device.connect()
    until(lambda: not problem(backend), device.spin)
    return backend


def comes_to_say(device, backend, words):
    until(lambda: words in problem(backend), device.spin)


@pytest.mark.parametrize(
    ('trajectory', 'forward'),
    [(['/left', '/right'], ['/hand']), ([], ['/left', '/right']), (['/all'], [])],
    ids=['two arms', 'forward only', 'gripper in the trajectory'],
)
def test_any_split_of_the_joints_among_controllers_reaches_the_pose(trajectory, forward):
    device = FakeDroid(
        trajectory_controllers=trajectory, forward_controllers=forward, joint_states=['/states']
    )
    try:
        backend = connected(device)
        target = away_from_home(device.embodiment, 0.05)
        backend.command(target)
        until(lambda: np.allclose(device.pose(), target), device.spin)
        until(
            lambda: not problem(backend) and np.allclose(backend.read().positions, target),
            device.spin,
        )
        assert device.robot.rejected == []
    finally:
        device.switch_off()


def test_a_controller_that_is_not_listening_is_named_and_the_others_still_hold(droid):
    backend = connected(droid)
    arm, gripper = droid.robot.controllers.values()
    destroy(gripper.node, gripper.subscription)
    comes_to_say(droid, backend, 'gripper_controller is not listening')
    with pytest.raises(RobotError, match='not listening'):
        backend.command(droid.pose())
    with pytest.raises(RobotError, match='not listening'):
        backend.hold(droid.pose())
    until(lambda: arm.accepted)
    assert arm.accepted == 1


def test_positions_never_go_to_a_velocity_controller(droid):
    _, gripper = droid.robot.controllers.values()
    gripper.node.set_parameters([Parameter('interface_name', value='velocity')])
    comes_to_say(droid, droid.connect(), 'not on the position interface')


def test_joints_and_controllers_must_match_one_to_one(droid):
    comes_to_say(droid, droid.connect(joint_names={}), 'has the joint fr3_joint7, which is neither')
    droid.disconnect()
    backend = droid.connect(forward_controllers=[])
    comes_to_say(droid, backend, 'knuckle_joint needs exactly one controller, and has none')


def test_another_commander_is_refused(droid):
    backend = connected(droid)
    topic = f'{droid.prefix}/arm_controller/joint_trajectory'
    droid.robot.node.create_publisher(JointTrajectory, topic, qos.COMMAND)
    comes_to_say(droid, backend, f'something else also publishes on {topic}')


@pytest.mark.parametrize(
    ('name', 'why'),
    [('rival', '2 nodes publish the same joints'), ('joint_state_publisher', 'repeats old')],
)
def test_a_second_source_or_a_repeater_is_refused(droid, name, why):
    backend = connected(droid)
    node = droid.robot.add_node(f'{droid.prefix}/{name}')
    droid.robot.add_broadcaster(
        droid.options['joint_states'][0], droid.options['trajectory_controllers'], node
    )
    comes_to_say(droid, backend, why)


def test_the_sites_own_joint_states_are_no_source(droid):
    with pytest.raises(UserError, match='the site itself publishes'):
        droid.connect(joint_states=[f'{droid.prefix}/site/joint_states'])


def test_a_reflex_ends_the_rollout_as_a_collision(droid):
    reflexes = droid.robot.node.create_publisher(
        String, droid.options['collision_topic'], qos.EVENT
    )
    rig = Rig(droid)
    rig.start(away_from_home(rig.robot, 1.0))
    rig.until(lambda: rig.monitor.report()['steps'] > 2)
    output = 'libfranka: Move command aborted: motion aborted by reflex! ["cartesian_reflex"]\n'
    reflexes.publish(String(data=franka_reflex(output)))
    droid.unplug()
    assert rig.finish() == ('collision', 'the arm stopped itself with a reflex: cartesian_reflex')


@pytest.mark.parametrize(
    'output', ['motion aborted by reflex! ["communication_constraints_violation"]', 'User Stop']
)
def test_what_a_policy_cannot_cause_is_no_collision(output):
    assert franka_reflex(output) == ''


class TestJointStates:
    time = 0.0

    @pytest.fixture
    def states(self):
        states = JointStates(['a', 'b'], lambda: self.time)
        states.hear('/one', ['wheel', 'b'], [9.0, 2.0], stamp=1, came_at=self.time)
        states.hear('/one', ['a'], [1.0], stamp=1, came_at=self.time)
        return states

    def test_two_publishers_may_share_a_topic(self, states):
        assert states.pose({'/one': 2}).tolist() == [1.0, 2.0]

    def test_a_live_source_does_not_cover_for_one_that_repeats_itself(self, states):
        self.time = 0.16
        states.hear('/one', ['wheel', 'b'], [9.0, 2.0], stamp=2, came_at=self.time)
        states.hear('/one', ['a'], [1.0], stamp=1, came_at=self.time)
        with pytest.raises(RobotError, match='no new joint states'):
            states.pose({'/one': 2})

    def test_a_joint_on_two_topics(self, states):
        states.hear('/two', ['a'], [1.0], stamp=1, came_at=self.time)
        with pytest.raises(RobotError, match='a has more than one source: /one and /two'):
            states.pose({'/one': 2, '/two': 1})

    @pytest.mark.parametrize(
        ('positions', 'why'), [([], 'no position'), ([np.nan], 'not a number')]
    )
    def test_no_position(self, states, positions, why):
        states.hear('/one', ['a'], positions, stamp=2, came_at=self.time)
        with pytest.raises(RobotError, match=why):
            states.pose({'/one': 2})


def point(sec=1, **fields):
    return JointTrajectoryPoint(time_from_start=Duration(sec=sec), **{'positions': [0.0]} | fields)


@pytest.mark.parametrize(
    ('names', 'points', 'stamp', 'why'),
    [
        (['a'], [point()], 0, ''),
        (['b'], [point()], 0, 'joints do not match'),
        (['a'], [], 0, 'no points'),
        (['a'], [point(velocities=[1e-6])], 0, 'ends in motion'),
        (['a'], [point()], 1, 'ends in the past'),
        (['a'], [point(), point()], 0, 'times do not increase'),
        (['a'], [point(positions=[])], 0, 'sizes do not match'),
        (['a'], [point(effort=[0.0])], 0, 'has efforts'),
    ],
)
def test_the_test_node_rejects_what_upstream_rejects(names, points, stamp, why):
    message = JointTrajectory(joint_names=names, points=points)
    message.header.stamp = Time(sec=stamp)
    assert rejection(message, ['a']) == why


def controller_joints(file, name):
    parameters = yaml.safe_load((CONFIG / 'ros2_control' / file).read_text())
    return parameters['/**'][name]['ros__parameters']['joints']


def test_the_shipped_controllers_have_the_joints_of_the_shipped_site():
    names = yaml.safe_load((CONFIG / 'droid.yaml').read_text())['backend_options']['joint_names']
    *arm, gripper = names.values()
    assert controller_joints('fr3.yaml', 'arm_controller') == arm
    assert controller_joints('fer.yaml', 'arm_controller') == [n.replace('fr3', 'fer') for n in arm]
    assert controller_joints('robotiq.yaml', 'gripper_controller') == [gripper]
