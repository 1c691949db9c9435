import pytest

from rc_core.cards import load_card
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.proto.v1 import site_pb2
from rc_core.records import Task
from rc_core.start_pose import as_config, full_pose, pose_from_reading, read_pose

pytestmark = pytest.mark.quick

SO101 = load_embodiment('so101')
CARD = load_card('so101/cube_on_target')


def test_a_cards_pose_lies_over_the_sites_and_survives_the_wire():
    card = CARD.model_copy(update={'home': {'gripper': 1.0}})
    task = Task.of_card(card, 30).settled(SO101, {'gripper': 0.0, 'elbow_flex': 1.0})
    assert task.home == full_pose(SO101) | {'gripper': 1.0, 'elbow_flex': 1.0}
    arrived = parse(Task, site_pb2.Task(**task.model_dump(mode='json')))
    assert arrived == task
    assert arrived.card.version == card.version != CARD.version
    with pytest.raises(UserError, match='its start pose'):
        parse(Task, dict(task) | {'home': full_pose(SO101)})


def test_a_card_without_a_pose_keeps_the_version_that_it_was_released_with():
    assert CARD.version == '8874e5f80d5e'


def test_a_rollout_must_have_the_claimed_timeout_and_pose():
    task = Task(instruction='stack', difficulty=1, timeout=600).settled(SO101, {})
    assert task.timeout_steps == 18_000
    task.check_robot(30, full_pose(SO101))
    with pytest.raises(UserError, match='another timeout than 600 s'):
        task.check_robot(15, full_pose(SO101))
    with pytest.raises(UserError, match='another start pose'):
        task.check_robot(30, full_pose(SO101, {'gripper': 0}))
    with pytest.raises(UserError, match='600 s at most'):
        parse(Task, dict(task) | {'timeout': 600.5})


def test_a_printed_pose_is_within_the_limits_and_reads_back():
    pose = pose_from_reading(SO101, [-0.00001, -5, 0.12345, 0, 0, 1.02])
    assert read_pose(as_config(pose)) == pose == full_pose(SO101, pose)
    assert (pose['elbow_flex'], pose['gripper']) == (0.123, 1)
