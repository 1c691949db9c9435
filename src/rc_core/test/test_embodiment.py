import pytest
import yaml

from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError

pytestmark = pytest.mark.quick

SO101 = load_embodiment('so101')


def test_so101_has_lerobots_joint_order():
    arm = ('shoulder_pan', 'shoulder_lift', 'elbow_flex', 'wrist_flex', 'wrist_roll')
    assert SO101.joint_names == (*arm, 'gripper')


def test_a_site_may_tighten_limits():
    tight = SO101.tightened({'shoulder_pan': {'lower': -1.0, 'max_speed': 0.5}})
    assert (tight.joints[0].lower, tight.joints[0].max_speed) == (-1.0, 0.5)
    assert tight.joints[1:] == SO101.joints[1:]


@pytest.mark.parametrize(
    ('changes', 'why'),
    [
        ({'max_speed': 2.6}, 'looser'),
        ({'max_speed': float('inf')}, 'looser'),
        ({'lower': -2.0}, 'looser'),
        ({'max_step': 0.0}, 'greater than 0'),
        ({'max_lead': -1.0}, 'greater than 0'),
        ({'max_acceleration': float('nan')}, 'finite'),
        ({'lower': 1.0, 'upper': -1.0}, 'below upper'),
        ({'lower': 0.5}, 'home'),
        ({'max_sped': 1.0}, "did you mean 'max_speed'"),
    ],
)
def test_no_limit_can_be_loosened_or_switched_off(changes, why):
    with pytest.raises(UserError, match=why):
        SO101.tightened({'shoulder_pan': changes})


@pytest.mark.parametrize(
    ('changes', 'why'),
    [
        ({'format': 2}, 'format'),
        ({'control_rate': 2}, 'control_rate'),
        ({'cameras': ['top', 'top']}, 'twice'),
        ({'camera': ['top']}, "did you mean 'cameras'"),
    ],
)
def test_a_wrong_embodiment_file_is_refused_with_the_cause(tmp_path, changes, why):
    path = tmp_path / 'robot.yaml'
    path.write_text(yaml.safe_dump({**SO101.model_dump(mode='json'), **changes}))
    with pytest.raises(UserError, match=why):
        load_embodiment(str(path))
