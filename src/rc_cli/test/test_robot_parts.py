import pytest

from rc_cli.deploy.robot_parts import RobotParts
from rc_core.errors import UserError

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(('first', 'second'), [('arm', 'gripper'), ('gripper', 'arm')])
def test_a_death_leaves_the_other_part_running_and_fails_the_launch_at_its_end(first, second):
    parts = RobotParts(['arm', 'gripper'])
    parts.note_exit(first, asked=False)
    with pytest.raises(UserError, match=f'of the {first} died'):
        parts.note_exit(second, asked=True)


def test_only_an_end_that_nobody_asked_for_is_a_failure():
    RobotParts(['arm']).note_exit('arm', asked=True)
    with pytest.raises(UserError, match='of the arm died'):
        RobotParts(['arm']).note_exit('arm', asked=False)
