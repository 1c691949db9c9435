"""Safety in depth, between real nodes."""

import signal

import pytest
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Bool

from harness import destroy, wait_for
from rc_msgs.msg import ActionChunk
from rc_runtime import qos, topics


@pytest.mark.parametrize('profile', [qos_profile_sensor_data, qos.STATE], ids=['lossy', 'latched'])
def test_an_external_stop_latches_and_the_arm_can_then_be_freed(lab, site, profile):
    operator = site.operator
    button = operator.node.create_publisher(Bool, topics.EXTERNAL_STOP, profile)
    pair = operator.claim('swing')
    operator.start_swinging()
    wait_for(button.get_subscription_count, 'the safety monitor')
    button.publish(Bool(data=True))
    operator.phase('explaining')
    assert 'external stop' in operator.ask('reset').message
    button.publish(Bool(data=False))
    caught = operator.held_pose()

    for command in ('back_off', 'open_gripper'):
        operator.do(command)
        operator.safety(lambda state: state.mode == 'freeing')
        operator.safety(lambda state: state.mode == 'stopped')
    freed = operator.held_pose()
    assert 0.05 < abs(caught[0] - freed[0]) < 0.3
    assert freed[5] > 0.95
    operator.do('explain_stop', unsafe_motion=False)
    operator.drop()
    destroy(operator.node, button)
    assert lab.endings(pair) == [('A', 'outside_stop')]


def test_the_driver_refuses_a_second_publisher_of_commands(site):
    operator = site.operator
    operator.do('reset')
    before = operator.held_pose()
    intruder = operator.node.create_publisher(ActionChunk, topics.DRIVER_COMMANDS, qos.COMMAND)
    wait_for(intruder.get_subscription_count, 'the driver')
    names = ['shoulder_pan', 'shoulder_lift', 'elbow_flex', 'wrist_flex', 'wrist_roll', 'gripper']
    command = ActionChunk(
        rollout_id='mine', mode='position', joint_names=names, values=(before + 0.3).tolist()
    )
    timer = operator.node.create_timer(1 / 30, lambda: intruder.publish(command))
    operator.safety(lambda state: 'other than the safety monitor' in str(state.blockers))
    assert not operator.ask('home').success
    assert abs(operator.held_pose() - before).max() < 0.01
    timer.cancel()
    destroy(operator.node, intruder)
    operator.safety(lambda state: not state.blockers)


def test_a_driver_that_is_told_to_exit_lets_the_monitor_brake_first(lab, site):
    operator = site.operator
    pair = operator.claim('swing')
    operator.start_swinging()
    site.node('driver').send_signal(signal.SIGHUP)
    reason = operator.safety(lambda state: state.stop_reason).stop_reason
    assert reason == 'the driver is shutting down'
    operator.drop()
    assert lab.endings(pair) == [('A', 'site_fault')]
