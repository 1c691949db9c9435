from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from rc_cli.deploy import supervise
from rc_cli.deploy.config import read_site_config
from rc_cli.deploy.processes import site_processes
from rc_cli.main import main
from rc_core.workspace import Surface, Workspace
from rc_runtime.dds import PROFILE_VARIABLE

pytestmark = pytest.mark.quick

SITE = 'name: bench\nembodiment: so101\nbackend: sim\n'
G1 = SITE.replace('so101', 'g1')
BOX = 'keep_out: {post: {lower: [0.2, 0.4, 0], upper: [0.3, 0.5, 0.6]}}\n'
CONFIG = Path(__file__).parents[3] / 'config'
DROID = (CONFIG / 'droid.yaml').read_text()
WRIST_TOPIC = yaml.safe_load(DROID)['cameras']['wrist']['topic']
WRIST = f'{{topic: {WRIST_TOPIC}}}'


@pytest.fixture(autouse=True)
def _home(tmp_path, monkeypatch):
    monkeypatch.setenv('HOME', str(tmp_path))


@pytest.mark.parametrize(
    ('text', 'why'),
    [
        ('', 'key: value'),
        ('name: [', 'not valid YAML'),
        ('name: ' + '[' * 100, 'nested too deeply'),
        (SITE + '#' * 300_000, 'larger than'),
        (SITE + 'name: again', 'set twice'),
        (SITE + 'limit: {}', "did you mean 'limits'"),
        (SITE.replace('so101', 'SO-101'), "did you mean 'so101'"),
        (SITE.replace('sim', 'zim'), "did you mean 'sim'"),
        (SITE.replace('bench', 'My Bench'), 'name: use lower-case letters'),
        (SITE + 'arena: http://localhost:1', 'host:port'),
        (SITE + 'dds_interface: nowhere0', 'network interface'),
        (SITE + 'limits: {elbow_flex: {max_speed: 0}}', 'greater than 0'),
        (SITE + 'limits: {elbow_flex: {max_speed: yes}}', 'number'),
        (SITE + 'limits: {elbow_flex: {max_speed: 99}}', 'looser'),
        (SITE + 'limits: {elbow: {max_speed: 1}}', "did you mean 'elbow_flex'"),
        (SITE + 'limits: {elbow_flex: {max_sped: 1}}', "did you mean 'max_speed'"),
        (SITE + 'limits: {elbow_flex: {max_acceleration: 0.001}}', 'over 10 s to brake'),
        (SITE + 'limits: {elbow_flex: {max_acceleration: 1.0e-9}}', 'over 10 s to brake'),
        (SITE + 'calibration: my_arm.json', 'only for an SO-101 on ros2_control'),
        (SITE + 'surface: {height: -0,03}', 'with a decimal point'),
        (SITE + 'surface: -0.02', 'surface: write {height: ...}'),
        (SITE + 'surface: {heigth: 0}', "did you mean 'height'"),
        (SITE + 'surface: {height: .nan}', 'finite'),
        (SITE + 'surface: {height: -2}', 'not in centimetres'),
        (G1 + 'surface: {height: -3}', 'not in centimetres'),
        (G1 + 'surface: {height: 0, edge: 12}', 'not in centimetres'),
        (SITE + BOX.replace('0.6', '60'), 'keep_out.post.upper.2: 60 m is over 5 m'),
        (SITE + BOX.replace('0.6', '-0.6'), 'lower must be below upper, and is not in z'),
        (G1 + BOX + 'walking: true', 'would walk along'),
        (SITE + 'cameras: {front: {topic: /a}}', 'the simulator has its own'),
        (SITE.replace('so101', 'yam').replace('sim', 'feetech'), 'is for so101, not yam'),
        (DROID.replace('joint_names', 'joint_name'), "did you mean 'joint_names'"),
        (DROID.replace(' joint7:', ' joint_7:'), "did you mean 'joint7'"),
        (DROID.replace('fr3_joint7', 'fr3_joint6'), 'listed twice'),
        (DROID.replace('closed:', 'close:'), "did you mean 'closed'"),
        (DROID.replace('gripper: {', 'griper: {'), "did you mean 'gripper'"),
        (DROID.replace('gripper: {closed: 0.7929, open: 0.0}', '{}'), 'add gripper'),
        (DROID.replace('[/arm_controller]', '[arm_controller]'), 'a full ROS name'),
        (DROID.replace('wrist:', 'Wrist:'), 'use lower-case letters'),
        (DROID.replace(WRIST, ''), 'a topic or a device for wrist'),
        (SITE + 'cameras: [top, top]', 'listed twice'),
        (SITE + 'cameras: [a, b, c, d, e, f, g, h, i]', 'at most 8'),
        (SITE + 'home: {shoulder_lift: -104}', 'If you mean -104 degrees, write -1.815'),
        (SITE + 'home: {gripper: 50}', 'from 0 (closed) to 1 (open)'),
        (SITE + 'home: {elbow: 1}', "did you mean 'elbow_flex'"),
        (SITE + 'home: [0, -1.8, 1.7]', "each joint's name and position"),
        (SITE + 'home: {elbow_flex: 1}\nlimits: {elbow_flex: {upper: 0.9}}', 'outside its limits'),
        (DROID.replace(WRIST, '{topik: /a}'), "did you mean 'topic'"),
        (DROID.replace(WRIST, '/a'), 'cameras.wrist: write {topic: ...} or {device: ...}'),
        (DROID.replace(WRIST, '{device: /dev/video99}'), '/dev/v4l/by-id'),
        (DROID.replace(WRIST, '{topic: /droid/cameras/wrist/image_raw}'), 'the site itself'),
        (DROID.replace('/wrist/', '/exterior_1/'), 'exterior_1 and wrist are the same camera'),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_config_stops_the_launch_with_one_message(tmp_path, monkeypatch, text, why):
    monkeypatch.setattr(supervise, 'run', lambda _: pytest.fail('the site was started'))
    path = tmp_path / 'site.yaml'
    path.write_text(text)
    result = CliRunner().invoke(main, ['site', 'run', str(path)])
    assert result.exit_code == 1
    (line,) = result.output.splitlines()
    assert why in line
    assert str(path) in line


@pytest.mark.parametrize('encoding', ['utf-8', 'utf-8-sig', 'utf-16'])
def test_a_config_reaches_the_nodes(tmp_path, encoding):
    path = tmp_path / 'site.yaml'
    path.write_text(
        SITE + 'data: día\nlimits: {elbow_flex: {max_speed: 1}}', encoding, newline='\r\n'
    )
    nodes = {p.executable: p for p in site_processes(read_site_config(path), panel=True)}
    assert {node.namespace for node in nodes.values()} == {'/bench'}
    assert 'limits.elbow_flex.max_speed:=1.0' in nodes['safety_monitor'].parameter_arguments()
    assert nodes['trial_manager'].parameters['data'] == str(tmp_path / 'día')


@pytest.mark.parametrize(
    ('file', 'cameras'),
    [('site.yaml', False), ('droid.yaml', True), ('ros2_control/so101_site.yaml', True)],
)
def test_a_shipped_config_starts_a_camera_node_unless_it_is_simulated(file, cameras):
    processes = site_processes(read_site_config(CONFIG / file), panel=False)
    assert ('camera' in [process.executable for process in processes]) == cameras


def test_a_folder_that_cannot_hold_the_dds_profile_is_named(tmp_path):
    path = tmp_path / 'site.yaml'
    path.write_text(SITE + 'data: site.yaml/data')
    result = CliRunner().invoke(main, ['site', 'env', str(path)])
    assert result.exit_code
    assert f'cannot write in {path}/data/dds: Not a directory' in result.output


def test_an_edited_config_leaves_a_running_sites_dds_profile_alone(tmp_path):
    path, profiles = tmp_path / 'site.yaml', []
    for text in (DROID, DROID + '\ndds_interface: lo'):
        path.write_text(text)
        profiles.append(Path(read_site_config(path).dds_environment()[PROFILE_VARIABLE]))
    running, edited = (profile.read_text() for profile in profiles)
    assert ('"loopback"' in running, '"loopback"' in edited) == (True, False)
    assert f'<data_reader profile_name="{WRIST_TOPIC}"/>' in running


def test_the_domain_reaches_every_node_and_a_terminal(tmp_path):
    path = tmp_path / 'site.yaml'
    path.write_text(SITE + 'ros_domain_id: 7')
    nodes = site_processes(read_site_config(path), panel=True)
    assert {node.environment['ROS_DOMAIN_ID'] for node in nodes} == {'7'}
    assert 'export ROS_DOMAIN_ID=7' in CliRunner().invoke(main, ['site', 'env', str(path)]).output


@pytest.mark.parametrize(
    ('text', 'surface'),
    [
        ((CONFIG / 'yam.yaml').read_text(), Surface(height=0)),
        (SITE + 'surface: {height: -0.03}', Surface(height=-0.03)),
        (G1, Surface(height=-0.03, edge=0.12)),
        (G1 + 'surface: {height: 0.1}', Surface(height=0.1, edge=0.12)),
        (G1 + 'surface: {height: 0.1, edge: 0}', Surface(height=0.1, edge=0)),
        ((CONFIG / 'g1.yaml').read_text(), None),
    ],
    ids=['standing', 'riser', 'simulated', 'own edge', 'given edge', 'real and unmeasured'],
)
def test_the_workspace_reaches_the_monitor_and_the_driver(tmp_path, text, surface):
    path = tmp_path / 'site.yaml'
    path.write_text(f'{text}\n{BOX}data: kept')
    nodes = {p.executable: p for p in site_processes(read_site_config(path), panel=False)}
    for node in (nodes['safety_monitor'], nodes['driver']):
        workspace = Workspace.model_validate_json(node.parameters['workspace'])
        assert workspace.surface == surface
        assert workspace.keep_out['post'].upper == (0.3, 0.5, 0.6)
        assert node.parameters['data'] == str(tmp_path / 'kept')
        real = nodes['driver'].parameters['backend'] != 'sim'
        assert node.environment.get('MUJOCO_GL') == ('disabled' if real else None)


@pytest.mark.parametrize(
    ('file', 'brakes'),
    [('droid.yaml', True), ('ros2_control/so101_site.yaml', False), ('site.yaml', False)],
)
def test_only_an_arm_on_a_trajectory_controller_brakes_itself(file, brakes):
    nodes = {p.executable: p for p in site_processes(read_site_config(CONFIG / file), panel=False)}
    assert nodes['safety_monitor'].parameters['driver_brakes'] is brakes
