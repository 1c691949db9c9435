import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from matplotlib.colors import to_rgb
from PIL import Image

from rc_cli.commands.site.config_template import write_site_config
from rc_cli.commands.site.workspace_check import check_workspace, drawing_path
from rc_cli.commands.site.workspace_drawing import COLOURS, FINGER
from rc_cli.deploy.config import read_site_config
from rc_cli.deploy.processes import driver_parameters
from rc_cli.main import main
from rc_core import saved_surface
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.verdicts import OK
from rc_core.workspace import Workspace
from rc_guard.guard import Guard, height_of_hand

# A rod of 40 cm, 2 cm thick, on a hinge 20 cm up. Positive angles lower its tip.
URDF = """<robot name="rod"><link name="base"/>
  <link name="rod">
    <collision><origin xyz="0.2 0 0"/><geometry><box size="0.4 0.02 0.02"/></geometry></collision>
  </link>
  <joint name="tilt" type="continuous">
    <parent link="base"/><child link="rod"/><origin xyz="0 0 0.2"/><axis xyz="0 1 0"/>
  </joint>
</robot>"""
ROD = """format: 1
name: rod
control_rate: 20
cameras: [top]
joints:
  - {name: tilt, lower: -2, upper: 2, home: 0, max_step: 0.1, max_speed: 1, max_acceleration: 5,
     max_lead: 0.5}
"""
SITE = {
    'name': 'bench',
    'data': '.',
    'embodiment': 'rod.yaml',
    'backend': 'ros2_control',
    'backend_options': {'forward_controllers': ['/arm']},
    'cameras': {'top': {'topic': '/top'}},
}
TABLE = {'height': -0.05}


@pytest.fixture
def configure(tmp_path):
    def configure(urdf=URDF, **keys):
        (tmp_path / 'rod.urdf').write_text(urdf or '')
        (tmp_path / 'rod.yaml').write_text(ROD + ('shape: {urdf: rod.urdf}' if urdf else ''))
        (tmp_path / 'site.yaml').write_text(yaml.safe_dump(SITE | keys))
        return read_site_config(tmp_path / 'site.yaml')

    return configure


def check(config, pose=(0.0,)):
    measured = None if pose is None else np.array(pose)
    verdicts = list(check_workspace(config, load_embodiment(config.embodiment), measured))
    assert all(verdict.mend for verdict in verdicts if verdict.level != OK)
    return '\n'.join(map(str, verdicts))


def pixels(config, colour):
    picture = np.array(Image.open(drawing_path(config)).convert('RGB'))
    return (picture == np.rint(np.array(to_rgb(colour)) * 255)).all(axis=2)


def test_the_drawing_shows_the_measured_pose_against_the_surface(configure):
    config = configure(surface=TABLE)
    assert 'hand is 24.0 cm above the surface' in check(config)
    # The side view, where the level rod and the table below it are seen to scale.
    rod, table = (pixels(config, COLOURS[name]) for name in ('hand', 'surface'))
    filled = np.flatnonzero(table[:-60].any(axis=0))
    side = np.s_[:-60, : filled[np.argmax(np.diff(filled) > 20)]]
    rows, columns = np.nonzero(rod[side])
    gap = np.nonzero(table[side])[0].min() - rows.max()
    assert gap / np.ptp(columns) == pytest.approx(24 / 40, abs=0.03)

    printed = check(config, [np.pi / 2])
    assert 'warn  contact: in the measured pose, the rod touches the surface' in printed
    assert 'hand is 15.0 cm below the surface' in printed
    assert 'FAIL' not in printed


def box(lower, upper):
    return {'surface': TABLE, 'keep_out': {'lamp': {'lower': lower, 'upper': upper}}}


@pytest.mark.parametrize(
    ('keys', 'expected'),
    [
        ({}, r'FAIL  surface: its height is not set.*surface: \{height.*19.0 cm above the base'),
        ({'surface': {'height': 0.25}}, 'FAIL  home: in the home pose, the rod touches the surf'),
        (box([0.3, -0.1, 0], [0.5, 0.1, 0.3]), 'FAIL  home: .*touches the keep-out box lamp'),
        ({'surface': {'height': -2}}, "warn  surface: it is beyond the robot's reach"),
        (box([2, -2, 0], [4, 2, 3]), "warn  keep_out: lamp is beyond the robot's reach"),
        (
            {'urdf': URDF.replace('"base"/>', '"base"><visual/></link>', 1)},
            'warn  shape: the link base has no collision geometry',
        ),
    ],
)
def test_each_fault_is_named_and_still_drawn(configure, keys, expected):
    config = configure(**keys)
    assert re.search(expected, check(config), re.DOTALL)
    assert pixels(config, COLOURS['hand']).sum() > 300


def test_the_operators_height_is_used_and_named_until_it_is_damaged(configure):
    config = configure(surface=TABLE)
    saved_surface.save(config.workspace(), load_embodiment(config.embodiment), 0.1, config.folder)
    assert '-4.0 cm, as the config gives it' in check(configure(surface={'height': -0.04}))
    # The check of another config must not take a running site's height away.
    printed = check(config, None)
    assert '10.0 cm, as the operator set it' in printed
    assert 'shows its home pose, since it could not be read' in printed
    assert 'hand is 9.0 cm above the surface' in printed
    (config.folder / saved_surface.FILE).write_text('{')
    assert re.search('FAIL  surface: .* is damaged', check(config))


def test_a_robot_without_a_shape_is_warned_of_and_takes_no_workspace(configure):
    assert check(configure(urdf=None)).startswith('warn  shape: rod has none')
    for key, value in box([0, 0, 0], [1, 1, 1]).items():
        with pytest.raises(UserError, match=f'{key}: rod has no shape'):
            configure(urdf=None, **{key: value})


@pytest.mark.parametrize(('name', 'why'), [('rod', 'URDF of rod'), ('so101', 'other joints')])
def test_only_a_shipped_robot_has_a_shape_without_a_urdf(configure, name, why):
    path = configure().path
    path.with_name('rod.yaml').write_text(ROD.replace('rod', name) + 'shape: {}')
    with pytest.raises(UserError, match=why):
        read_site_config(path)


def test_an_embodiment_file_may_have_an_upper_case_extension(configure, tmp_path):
    (tmp_path / 'own.YAML').write_text(ROD)
    assert load_embodiment(configure(embodiment='own.YAML').embodiment).name == 'rod'
    write_site_config(tmp_path / 'new.yaml', str(tmp_path / 'own.YAML'), 'ros2_control', None)
    assert yaml.safe_load((tmp_path / 'new.yaml').read_text())['embodiment'] == 'own.YAML'


@pytest.mark.parametrize('command', ['run', 'check'])
def test_a_bad_urdf_stops_the_launch_and_the_check(configure, command):
    path = configure().path
    path.with_name('rod.urdf').write_text(URDF.replace('tilt', 'pitch'))
    result = CliRunner().invoke(main, ['site', command, str(path)])
    assert result.exit_code == 1
    assert "rod.urdf: it has no movable joint 'tilt', only pitch" in result.output


@pytest.mark.parametrize('name', ['so101', 'droid', 'yam', 'g1'])
def test_a_shipped_robot_is_clear_at_home_and_drawn_with_its_fingers(tmp_path, name):
    path = tmp_path / 'site.yaml'
    path.write_text(f'{{name: bench, embodiment: {name}, backend: sim, data: .}}')
    config = read_site_config(path)
    printed = check(config, load_embodiment(name).vector('home'))
    assert re.findall(r'^\w+', printed, re.MULTILINE) == [OK] * 3, printed
    assert pixels(config, COLOURS[FINGER])[:-60].sum() > 100


YAM = load_embodiment('yam')
YAM_SITE = yaml.safe_load((Path(__file__).parents[3] / 'config/yam.yaml').read_text())
# Both arms reach out, and are turned toward each other.
INWARD = np.array([-0.45, 1.6, 1.2, 0, 0, 0, 1, 0.45, 1.6, 1.2, 0, 0, 0, 1])


def mounts(apart=0.4, z=0.0, inward=0.0):
    return {
        'left': {'position': [0, apart / 2, z], 'yaw': -inward},
        'right': {'position': [0, -apart / 2, z], 'yaw': inward},
    }


def test_a_pose_that_is_clear_on_the_station_touches_on_a_narrower_bench(configure):
    printed = check(configure(**YAM_SITE), INWARD)
    assert "61.0 cm apart, and the arms parallel, as on I2RT's station" in printed
    assert 'touches' not in printed

    config = configure(**YAM_SITE, mounts=mounts())
    printed = check(config, INWARD)
    assert '40.0 cm apart, with yaws of 0 and 0 degrees' in printed
    assert 'the home pose is clear' in printed
    assert re.search('contact: .*the (left|right) [a-z ]+ touches the (left|right)', printed)
    given = Workspace.model_validate_json(driver_parameters(config)['workspace'])
    assert Guard(YAM, saved_surface.in_force(given, YAM, config.folder)).touching(INWARD)

    (config.folder / saved_surface.FILE).write_text('{')
    assert 'touches' in check(config, INWARD)


@pytest.mark.parametrize(('inward', 'touches'), [(0.45, True), (-0.45, False)])
def test_a_yaw_turns_an_arm_to_the_left(configure, inward, touches):
    ahead = INWARD * np.tile([0, 1, 1, 1, 1, 1, 1], 2)
    printed = check(configure(**YAM_SITE, mounts=mounts(inward=inward)), ahead)
    assert ('touches' in printed) == touches


def test_a_raised_mount_raises_the_hand_and_ends_the_operators_height(configure):
    low, high = (configure(**YAM_SITE, mounts=mounts(z=z)) for z in (0, 0.1))
    height = height_of_hand(YAM, INWARD, None, high.mounts)
    assert height == pytest.approx(height_of_hand(YAM, INWARD, None) + 0.1)
    assert f'hand is {height * 100:.1f} cm above the surface' in check(high, INWARD)
    saved_surface.save(low.workspace(), YAM, -0.01, low.folder)
    assert saved_surface.saved(low.workspace(), YAM, low.folder).height == -0.01
    assert saved_surface.saved(high.workspace(), YAM, low.folder) is None


def test_a_yam_gripper_that_the_shape_does_not_enclose_is_pointed_out(configure):
    assert 'sticks out' not in check(configure(**YAM_SITE), INWARD)
    options = YAM_SITE['backend_options'] | {'gripper_type': 'crank_4310'}
    assert 'sticks out by 40 mm' in check(
        configure(**YAM_SITE | {'backend_options': options}), INWARD
    )


SIM = {'backend': 'sim', 'backend_options': {}, 'cameras': {}}


@pytest.mark.parametrize(
    ('keys', 'why'),
    [
        ({'mounts': mounts(apart=40)}, 'not in centimetres'),
        ({'mounts': mounts(z=2)}, 'not in centimetres'),
        ({'mounts': mounts(inward=15)}, 'not in degrees'),
        ({'mounts': mounts(apart=0)}, 'in the home pose, the left .* overlaps the right'),
        ({'mounts': mounts(apart=0.15)}, 'the left base overlaps the right base'),
        ({'mounts': mounts(inward=-1.57)}, 'in the home pose, the left .* overlaps the right'),
        ({'mounts': {'lfet': mounts()['left']}}, "unknown arm 'lfet': did you mean 'left'"),
        ({'mounts': {'left': mounts()['left']}}, 'every arm, also of right'),
        (SIM, "the simulator's arms cannot be moved"),
        (SIM | {'embodiment': 'so101'}, 'so101 has one base'),
        (SIM | {'embodiment': 'g1'}, 'g1 has one base'),
        (SITE, 'the URDF of rod places its arms'),
        (SITE | {'urdf': None}, 'rod has no shape'),
    ],
)
def test_wrong_mounts_are_refused_with_the_cause(configure, keys, why):
    with pytest.raises(UserError, match=f'mounts.*{why}'):
        configure(**YAM_SITE | {'mounts': mounts()} | keys)


@pytest.mark.parametrize(
    ('robot', 'backend', 'offered'),
    [('yam', 'i2rt', True), ('yam', 'sim', False), ('so101', 'feetech', False)],
)
def test_init_offers_mounts_only_where_they_are_taken(tmp_path, robot, backend, offered):
    write_site_config(tmp_path / 'site.yaml', robot, backend, None)
    assert ('# mounts:\n#   left: {position' in (tmp_path / 'site.yaml').read_text()) == offered
