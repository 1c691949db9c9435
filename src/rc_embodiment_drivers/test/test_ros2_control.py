from pathlib import Path

import numpy as np
import pytest
import yaml
from action_msgs.msg import GoalStatus, GoalStatusArray
from builtin_interfaces.msg import Duration, Time
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from harness import destroy
from harness.controller import UPDATE_RATE, Spline, rejection, trajectory_settings
from rc_core.backend import RobotError
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_embodiment_drivers.backends.ros2_control_activity import ActivityReports
from rc_embodiment_drivers.backends.ros2_control_managers import MAX_REPORT_PERIOD
from rc_embodiment_drivers.backends.ros2_control_robots import franka_reflex
from rc_embodiment_drivers.backends.ros2_control_settings import (
    JUDGED,
    forward_faults,
    trajectory_faults,
)
from rc_embodiment_drivers.backends.ros2_control_states import JointStates
from rc_runtime import qos
from wire_fakes.rig import Rig, away_from_home, problem, until
from wire_fakes.ros2_control import CLOSED, FakeDroid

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


@pytest.mark.parametrize('way', [0.18, 0.6])
def test_an_arm_that_another_client_has_moved_is_homed_from_where_it_is(droid, way):
    topic = f'{droid.prefix}/arm_controller/follow_joint_trajectory/_action/status'
    statuses = droid.robot.node.create_publisher(GoalStatusArray, topic, qos.STATE)
    rig = Rig(droid)
    rig.home()
    rig.until(lambda: rig.gate.settled)
    statuses.publish(GoalStatusArray(status_list=[GoalStatus(status=GoalStatus.STATUS_EXECUTING)]))
    rig.until(lambda: 'another program' in str(rig.gate.problem))
    moved_to = droid.pose() + way * np.eye(8)[0]
    droid.place(moved_to)
    statuses.publish(GoalStatusArray(status_list=[GoalStatus(status=GoalStatus.STATUS_SUCCEEDED)]))
    rig.until(lambda: not rig.monitor.blockers() and rig.near(moved_to))
    rig.home()
    assert rig.monitor.at_home
    assert droid.largest_jump < 0.1


def test_a_second_source_is_refused(droid):
    backend = connected(droid)
    node = droid.robot.add_node(f'{droid.prefix}/rival')
    droid.robot.managers[droid.prefix].controllers['rival'] = None
    droid.robot.add_broadcaster(
        droid.options['joint_states'][0], droid.options['trajectory_controllers'], node
    )
    comes_to_say(droid, backend, '2 nodes publish the same joints')


@pytest.mark.parametrize(
    ('name', 'listens', 'why'),
    [
        ('cell_states', True, 'which listens to'),
        ('elsewhere/joint_state_broadcaster', True, 'which listens to'),
        ('joint_state_broadcaster', True, 'one of several nodes named'),
        ('cell_states', False, 'which runs in no controller manager'),
    ],
)
def test_a_relay_is_refused_whatever_it_is_called(droid, name, listens, why):
    arm, gripper = droid.options['joint_states']
    node = droid.robot.add_node(f'{droid.prefix}/{name}')
    if listens:
        node.create_subscription(JointState, arm, lambda _: None, qos.SENSOR)
    relayed = f'{droid.prefix}/relayed'
    droid.robot.add_broadcaster(relayed, droid.options['trajectory_controllers'], node)
    comes_to_say(droid, droid.connect(joint_states=[relayed, gripper]), why)


@pytest.mark.parametrize('use_fqn', [True, False])
@pytest.mark.parametrize('kind', ['trajectory_controllers', 'forward_controllers'])
def test_an_inactive_controller_keeps_the_robot_from_arming(kind, use_fqn):
    device = FakeDroid(use_fqn=use_fqn)
    try:
        (name,) = device.options[kind]
        device.robot.controllers[name].deactivate()
        backend = device.connect()
        namespace, _, short = name.rpartition('/')
        cure = f'switch_controllers -c {namespace}/controller_manager --activate {short}'
        comes_to_say(device, backend, cure)
        with pytest.raises(RobotError, match=f'{name} is inactive'):
            backend.command(device.pose())
    finally:
        device.switch_off()


@pytest.mark.parametrize('kind', ['trajectory_controllers', 'forward_controllers'])
def test_a_controller_that_drops_out_ends_the_motion_and_nothing_jumps_at_its_return(droid, kind):
    (name,) = droid.options[kind]
    controller = droid.robot.controllers[name]
    rig = Rig(droid)
    target = np.append(rig.robot.vector('home')[:-1], 0.0)
    target[0] = 2.0
    rig.start(target)
    rig.until(lambda: rig.monitor.report()['steps'] > 5)
    droid.robot.catch_up()

    # It is back before the driver looks, and only one report need tell of it.
    controller.deactivate()
    stopped_at = controller.positions()
    droid.robot.manager_of(name).report()
    controller.state = 'active'
    cause, reason = rig.finish()
    assert cause == 'fault'
    assert f'{name} is inactive' in reason
    rig.until(lambda: not rig.monitor.blockers())
    droid.robot.catch_up()
    assert controller.positions() == pytest.approx(stopped_at, abs=1e-6)

    rig.monitor.reset()
    rig.home()
    assert droid.largest_jump < 0.4


@pytest.mark.parametrize(
    ('hardware', 'why'),
    [({'System': 'inactive'}, 'the hardware of'), ({'A': 'active', 'B': 'inactive'}, 'hardware B')],
)
def test_inactive_hardware_is_refused(droid, hardware, why):
    droid.robot.managers[droid.prefix].hardware = hardware
    comes_to_say(droid, droid.connect(), why)


def test_a_manager_that_falls_silent_is_refused(droid):
    backend = connected(droid)
    droid.robot.managers[droid.prefix].timer.cancel()
    comes_to_say(droid, backend, 'no controller manager reports on')


def test_a_manager_that_reports_at_upstreams_rate_is_refused():
    device = FakeDroid(report_period=1.0)
    try:
        comes_to_say(device, device.connect(), 'set `diagnostic_updater: {period: 0.05')
    finally:
        device.switch_off()


def test_another_robots_controller_of_the_same_name_does_not_count():
    reports = ActivityReports(lambda: 0.0)
    for manager, state in [('/ours/manager', 'active'), ('/theirs/manager', 'inactive')]:
        reports.hear({f'{manager}: Controllers Activity': {'arm.state': state}}, 0.0)
    assert reports.of('/ours/arm').lapse == ''
    assert '/theirs/arm is inactive' in reports.of('/theirs/arm').lapse
    assert reports.of('/arm') is None


def test_a_robot_that_its_own_slider_slows_is_refused(droid):
    backend = connected(droid)
    topic = f'{droid.prefix}/speed_scaling_state_broadcaster/speed_scaling'
    slider = droid.robot.node.create_publisher(Float64, topic, qos.EVENT)

    def says(percent):
        slider.publish(Float64(data=percent))
        return problem(backend)

    until(lambda: 'runs at 10% of its speed' in says(10.0), droid.spin)
    until(lambda: not says(100.0), droid.spin)


def test_a_setting_that_goes_wrong_later_is_noticed_and_all_are_named_at_once(droid):
    backend = connected(droid)
    arm, _ = droid.robot.controllers.values()
    changes = {
        'interpolate_from_desired_state': False,
        'command_interfaces': ['position'],
        'speed_scaling.state_interface': 'speed_scaling/speed_scaling_factor',
        'constraints.fr3_joint3.trajectory': 0.2,
    }
    arm.node.set_parameters_atomically([Parameter(k, value=v) for k, v in changes.items()])
    until(lambda: all(name in problem(backend) for name in changes), droid.spin)


def on_velocity(joints):
    settings = {'command_interfaces': ['velocity'], 'allow_integration_in_goal_trajectories': True}
    for joint in joints:
        settings |= {f'gains.{joint}.p': 0.5, f'gains.{joint}.ff_velocity_scale': 1.0}
    return settings


def put_on_velocity(droid):
    """Return the arm's controller, and the publisher of its URDF."""
    arm, _ = droid.robot.controllers.values()
    changes = on_velocity(arm.joints).items()
    arm.node.set_parameters_atomically([Parameter(k, value=v) for k, v in changes])
    topic = f'{droid.prefix}/robot_description'
    return arm, droid.robot.node.create_publisher(String, topic, qos.STATE)


def test_on_the_velocity_interface_no_joint_may_be_continuous(droid):
    _, description = put_on_velocity(droid)
    backend = droid.connect()
    comes_to_say(droid, backend, 'no URDF comes on')
    description.publish(String(data='<robot><joint name="fr3_joint7" type="continuous"/></robot>'))
    comes_to_say(droid, backend, 'make `fr3_joint7` revolute')
    description.publish(String(data='<robot'))
    comes_to_say(droid, backend, 'no URDF comes on')


def test_on_the_velocity_interface_a_new_trajectory_adds_no_acceleration(droid):
    arm, description = put_on_velocity(droid)
    description.publish(String(data='<robot><joint name="wheel" type="continuous"/></robot>'))
    spline, cycle = Spline(list(arm.positions().values())), 1 / UPDATE_RATE
    connected(droid).command(away_from_home(droid.embodiment, 0.05))
    until(lambda: arm.trajectory or arm.rejected)
    assert arm.rejected == []

    spline.take(0.0, arm.trajectory, arm.joints)
    _, before, acceleration = spline.sample(0.02 - cycle)
    spline.take(0.02, arm.trajectory, arm.joints)
    assert np.abs(acceleration).min() > 0.5
    assert (spline.sample(0.02)[1] - before) / cycle == pytest.approx(acceleration, rel=0.05)


@pytest.mark.parametrize('kind', ['trajectory_controllers', 'forward_controllers'])
def test_a_late_controller_ends_the_motion_and_gets_one_more_step_at_most(droid, kind):
    (name,) = droid.options[kind]
    controller = droid.robot.controllers[name]
    rig = Rig(droid)
    target = np.append(rig.robot.vector('home')[:-1], 0.0)
    target[0] = 2.0
    rig.start(target)
    rig.until(lambda: rig.monitor.report()['steps'] > 2)
    droid.robot.catch_up()

    with controller.starved():
        taken = controller.accepted
        cause, reason = rig.finish()
    assert cause == 'fault'
    assert f'{name} took over' in reason
    until(lambda: controller.accepted > taken)
    if kind == 'trajectory_controllers':
        assert len(controller.trajectory.points) == 1, 'the outdated trajectory was replaced'
    else:
        assert controller.largest_jump <= 1.01 * CLOSED * rig.robot.joints[-1].max_speed / 15

    rig.until(lambda: not rig.monitor.blockers())
    rig.monitor.reset()
    rig.home()


def test_commands_that_come_in_a_bunch_each_get_a_cycle_of_the_controller(droid):
    _, gripper = droid.robot.controllers.values()
    gripper.node.set_parameters([Parameter('update_rate', value=20)])
    backend = connected(droid)
    for opening in (0.9, 0.8, 0.7):
        backend.command(np.append(droid.embodiment.vector('home')[:-1], opening))
    until(lambda: gripper.accepted == 3)
    assert np.diff(gripper.accepted_at).min() >= 1 / 20


JOINTS = {'a': load_embodiment('droid').joints[0]}
ON_VELOCITY = on_velocity(JOINTS)


@pytest.mark.parametrize(
    ('changes', 'cure'),
    [
        ({}, None),
        (ON_VELOCITY, None),
        ({'interpolate_from_desired_state': False, 'open_loop_control': True}, None),
        ({'update_rate': 100, 'command_joints': ['a']}, None),
        ({'interpolate_from_desired_state': False}, '`interpolate_from_desired_state: true`'),
        ({'command_interfaces': ['position']}, 'to [velocity] or [effort]'),
        ({'command_interfaces': ['position', 'velocity']}, 'to [velocity] or [effort]'),
        ({'gains.a.p': 0.0}, '`gains.a.p` above 0'),
        (ON_VELOCITY | {'gains.a.p': 1.0}, 'at most 0.833'),
        (ON_VELOCITY | {'allow_integration_in_goal_trajectories': False}, 'trajectories: true`'),
        (ON_VELOCITY | {'gains.a.ff_velocity_scale': 0.0}, 'ff_velocity_scale` to 1.0'),
        ({'speed_scaling.initial_scaling_factor': 0.1}, 'remove `speed_scaling.initial'),
        ({'speed_scaling.state_interface': 'slider/factor'}, 'remove `speed_scaling.state'),
        ({'speed_scaling.command_interface': 'slider/factor'}, 'remove `speed_scaling.command'),
        ({'speed_scaling_interface_name': 'slider/factor'}, 'remove `speed_scaling_interface'),
        ({'interpolation_method': 'none'}, '`interpolation_method: splines`'),
        ({'constraints.a.trajectory': 0.2}, 'remove `constraints.a.trajectory`'),
        ({'constraints.goal_time': 0.5}, 'remove `constraints.goal_time`'),
        ({'cmd_timeout': 0.5}, 'remove `cmd_timeout`'),
        ({'command_joints': ['b']}, 'remove `command_joints`'),
        ({'use_sim_time': True}, '`use_sim_time: false`'),
        ({'update_rate': 50}, 'at least 100 Hz'),
    ],
)
def test_each_wrong_setting_of_a_trajectory_controller_has_its_cure(changes, cure):
    settings = trajectory_settings(JOINTS) | changes
    asked = {name: value for name, value in settings.items() if JUDGED.fullmatch(name)}
    faults = list(trajectory_faults(asked, JOINTS))
    assert len(faults) == (cure is not None)
    assert all(cure in fault for fault in faults)


def test_a_forward_controller_must_keep_up_with_the_commands():
    assert not list(forward_faults({'interface_name': 'position', 'update_rate': 30}, 30))
    (fault,) = forward_faults({'interface_name': 'position', 'update_rate': 20}, 30)
    assert 'at least 30 Hz' in fault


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
    droid.robot.silent.update(droid.options['joint_states'])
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
        (['a'], [point(positions=[], accelerations=[0.0])], 0, 'sizes do not match'),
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


@pytest.mark.parametrize('file', ['franka.yaml', 'robotiq.yaml', 'so101.yaml'])
def test_the_shipped_managers_report_often_enough(file):
    nodes = yaml.safe_load((CONFIG / 'ros2_control' / file).read_text())['/**']
    reporting = nodes['controller_manager']['ros__parameters']['diagnostic_updater']
    assert reporting == {'period': MAX_REPORT_PERIOD, 'use_fqn': True}
