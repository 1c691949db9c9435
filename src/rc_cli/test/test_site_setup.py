import json
import re
import socket
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

from harness.usb_cameras import UsbCameras
from rc_cli.commands import site as commands
from rc_cli.commands.site import checks
from rc_cli.commands.site.verdicts import judge_cameras, judge_priority, judge_robot
from rc_cli.deploy.config import read_site_config
from rc_cli.deploy.processes import site_processes
from rc_cli.main import main
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.verdicts import OK, Verdict
from rc_core.workspace import Workspace
from rc_embodiment_drivers.findings import CameraFindings, Findings
from wire_fakes.so101 import FakeSo101

SO101 = load_embodiment('so101')
HOME = SO101.vector('home')
CAMERA = CameraFindings(problem='', rate=30, size=(640, 480))
HEALTHY = Findings(
    problem='',
    positions=tuple(HOME),
    read_seconds=0.001,
    state_rates={'/joint_states': 100},
    cameras=dict.fromkeys(SO101.cameras, CAMERA),
    real_time=True,
)


def site(*words, typed=None):
    return CliRunner().invoke(main, ['site', *map(str, words)], typed)


@pytest.fixture
def plugs(tmp_path, monkeypatch):
    return UsbCameras(tmp_path, monkeypatch)


@pytest.fixture
def path(tmp_path, plugs):
    return tmp_path / 'site.yaml'


def fill_in(path, left_out=('dds_interface', 'surface', 'keep_out')):
    """Take up each example, as a user would."""
    keys = rf'^( *)# (?!{"|".join(left_out)})([a-z_0-9]+: )'
    text = re.sub(keys, r'\1\2', path.read_text(), flags=re.MULTILINE)
    path.write_text(re.sub('(?m)^demonstrations: .*', 'demonstrations: .', text))
    path.with_name('tasks.yaml').write_text('- Stack the cups\n')


@pytest.mark.parametrize(
    ('embodiment', 'backend'),
    [
        ('so101', 'sim'),
        ('so101', 'feetech'),
        ('droid', 'ros2_control'),
        ('yam', 'i2rt'),
        ('g1', 'unitree'),
    ],
)
def test_init_writes_a_config_that_is_valid_once_filled_in(path, embodiment, backend):
    assert (
        site(
            'init', path, '--embodiment', embodiment, '--backend', backend, '--name', 'no'
        ).exit_code
        == 0
    )
    if backend != 'sim':
        with pytest.raises(UserError, match='backend_options'):
            read_site_config(path)
    fill_in(path)
    config = read_site_config(path)
    assert (config.name, config.embodiment, config.backend) == ('no', embodiment, backend)
    assert not config.walking


@pytest.mark.parametrize(('embodiment', 'backend'), [('droid', 'ros2_control'), ('g1', 'unitree')])
def test_init_guesses_no_surface(path, embodiment, backend):
    site('init', path, '--embodiment', embodiment, '--backend', backend)
    fill_in(path)
    assert read_site_config(path).workspace() == Workspace()
    fill_in(path, left_out=['dds_interface'])
    with pytest.raises(UserError, match=r'surface\.height: Input should be a valid number'):
        read_site_config(path)
    path.write_text(re.sub(r'YOUR_[A-Z]+', '0.05', path.read_text()))
    workspace = read_site_config(path).workspace()
    assert (workspace.surface.height, list(workspace.keep_out)) == (0.05, ['camera_post'])


def test_init_never_overwrites(path):
    path.write_text('mine')
    result = site('init', path, '--embodiment', 'so101', '--backend', 'sim')
    assert result.exit_code == 1
    assert 'already exists' in result.output
    assert path.read_text() == 'mine'


@pytest.fixture
def arm(tmp_path):
    arm = FakeSo101(tmp_path)
    yield arm
    arm.unplug()


@pytest.fixture
def usb_site(path, plugs, arm):
    plugs.plug(0, 1, 'a')
    plugs.plug(2, 2, 'b')
    site('init', path, '--embodiment', 'so101', '--backend', 'ros2_control')
    fill_in(path)
    path.write_text(
        re.sub(r'^calibration: .*', f'calibration: {arm.file}', path.read_text(), flags=re.M)
    )
    return path


def test_a_device_number_is_refused_with_the_path_to_use(usb_site, plugs):
    stable = read_site_config(usb_site).cameras['wrist'].device
    usb_site.write_text(usb_site.read_text().replace(stable, str(plugs.folder / 'video2')))
    assert f'after a restart: use {stable}' in site('run', usb_site).output


def test_usb_cameras_must_be_confirmed_and_again_after_any_change(usb_site, plugs, monkeypatch):
    # The probe is a process, which would see this computer's cameras.
    monkeypatch.setattr(checks, '_probe', lambda *_: HEALTHY)
    monkeypatch.setattr(checks, 'check_connection', lambda *_: [Verdict(OK, 'arena', '')])

    def refusal():
        with pytest.raises(UserError) as error:
            site_processes(read_site_config(usb_site), panel=False)
        return str(error.value)

    def confirm():
        assert site('check', usb_site, '--confirm-cameras').exit_code == 0
        assert site_processes(read_site_config(usb_site), panel=False)

    first = site('check', usb_site, '--confirm-wrist')
    assert 'FAIL  labels: not confirmed: front, wrist' in first.output
    assert f'colosseum site check {usb_site}' in refusal()
    confirm()

    plugs.unplug(2)
    assert 'the wrist camera is not plugged in' in refusal()
    plugs.plug(6, 2, 'b')
    assert site('check', usb_site).exit_code == 0, 'a new device number is no change'
    plugs.unplug(6)
    plugs.plug(6, 3, 'b')
    assert 'changed since: wrist.' in refusal()
    confirm()

    text = usb_site.read_text()
    usb_site.write_text(
        text.replace('front:', 'x:').replace('wrist:', 'front:').replace('x: {d', 'wrist: {d')
    )
    assert 'changed since: wrist, front.' in refusal()
    monkeypatch.setattr(
        commands, 'sys', SimpleNamespace(stdin=SimpleNamespace(isatty=lambda: True))
    )
    assert site('check', usb_site, typed='y\nn\n').exit_code == 1
    with monkeypatch.context() as running:
        running.setattr(checks, 'is_running', lambda _: True)
        assert site('check', usb_site, '--confirm-cameras').exit_code == 1
    asked = site('check', usb_site, typed='y\ny\n')
    assert 'wrist.jpg. Is it from the wrist camera?' in asked.output
    assert asked.exit_code == 0


def test_the_wrist_must_be_confirmed_and_again_for_a_new_calibration(usb_site, arm, monkeypatch):
    monkeypatch.setattr(checks, '_probe', lambda *_: HEALTHY)
    monkeypatch.setattr(checks, 'check_connection', lambda *_: [])
    # Each drawing takes a second, and test_workspace_check.py covers it.
    monkeypatch.setattr(checks, 'check_workspace', lambda *_: [])

    def blocker():
        nodes = site_processes(read_site_config(usb_site), panel=False)
        (monitor,) = (node for node in nodes if node.executable == 'safety_monitor')
        return monitor.parameters['unconfirmed']

    first = site('check', usb_site, '--confirm-cameras').output
    assert 'FAIL  wrist: the zero of wrist_roll is not confirmed' in first
    assert "90 degrees from the top toward the robot's own right" in first
    assert f'colosseum site check {usb_site}' in blocker()
    for name, stand_in in (
        ('is_running', lambda _: True),
        ('_probe', lambda *_: HEALTHY.model_copy(update={'problem': 'no power'})),
    ):
        with monkeypatch.context() as unseen:
            unseen.setattr(checks, name, stand_in)
            assert 'FAIL  wrist' in site('check', usb_site, '--confirm-wrist').output
    assert blocker()
    assert site('check', usb_site, '--confirm-wrist').exit_code == 0
    arm.file.write_text(json.dumps(arm.calibration))
    assert blocker() == '', 'another layout of the file is no change'

    arm.calibration['wrist_roll']['homing_offset'] -= 1000
    arm.save_calibration()
    assert blocker()
    terminal = SimpleNamespace(stdin=SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr(commands, 'sys', terminal)
    assert site('check', usb_site, typed='n\n').exit_code == 1
    assert blocker()
    assert site('check', usb_site, typed='y\n').exit_code == 0
    assert blocker() == ''

    confirmed = usb_site.read_text()
    usb_site.write_text(confirmed.replace('closed: 0.7929', 'closed: 0.9'))
    assert blocker()
    usb_site.write_text(confirmed.replace('\ncalibration:', '\n# calibration:'))
    assert 'add `calibration: PATH`' in site('check', usb_site, '--confirm-wrist').output
    assert blocker()


def problems(limits=None, **changes):
    found = HEALTHY.model_copy(update=changes)
    verdicts = [
        *judge_robot(found, SO101, SO101.tightened(limits or {})),
        *judge_cameras(found, SO101.control_rate),
        judge_priority(found),
    ]
    assert all(verdict.mend for verdict in verdicts if verdict.level != OK)
    return '\n'.join(f'{v.level} {v.subject}: {v.text} {v.mend}' for v in verdicts if v.level != OK)


@pytest.mark.parametrize(
    ('changes', 'expected'),
    [
        ({}, '^$'),
        ({'problem': 'no power'}, 'FAIL joints: no power'),
        ({'positions': (*np.degrees(HOME[:5]), 0.5)}, 'FAIL units: elbow_flex.*degrees'),
        ({'positions': (*HOME[:5], 50.0)}, 'FAIL units: gripper.*0 closed'),
        ({'positions': (3.0, *HOME[1:])}, 'FAIL units: shoulder_pan.*Calibrate'),
        ({'positions': (2.0, *HOME[1:])}, 'warn pose: shoulder_pan'),
        ({'positions': (1.0, *HOME[1:]), 'limits': {'shoulder_pan': {'upper': 0.5}}}, 'warn pose'),
        ({'read_seconds': 0.02}, 'FAIL rates: a reading takes 20'),
        ({'state_rates': {'/joint_states': 10}}, 'FAIL rates: /joint_states comes at 10 Hz'),
        ({'cameras': {'wrist': CAMERA.model_copy(update={'rate': 15})}}, 'warn camera wrist'),
        ({'cameras': {'wrist': CAMERA.model_copy(update={'rate': 2})}}, 'FAIL camera wrist'),
        ({'real_time': False}, 'warn priority.*rtprio'),
    ],
)
def test_each_fault_is_named_with_its_mend(changes, expected):
    assert re.search(expected, problems(**changes))


def test_a_check_with_nothing_there_reports_every_failure(path, monkeypatch):
    site('init', path, '--embodiment', 'so101', '--backend', 'feetech')
    fill_in(path)
    with socket.create_server(('127.0.0.1', 0)) as probe:
        closed = f'127.0.0.1:{probe.getsockname()[1]}'
    text = re.sub(r'arena: .*', f'arena: {closed}', path.read_text())
    path.write_text(re.sub(r'(port|calibration): .*', rf'\1: {path.parent}/absent', text))
    monkeypatch.setattr(checks.disk, 'free_bytes', lambda _: 1.5e9)
    result = site('check', path)
    assert result.exit_code == 1
    failed = re.findall(r'^FAIL  ([\w ]+):', result.output, re.MULTILINE)
    assert failed == ['disk', 'arena', 'joints', 'camera front', 'camera wrist']
    assert 'lerobot-calibrate' in result.output
