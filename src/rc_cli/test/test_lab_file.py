"""A lab file: how it is written, read and refused, and which robot it may run."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from click.testing import CliRunner

from rc_arena.settings import DEFAULT_LEDGER
from rc_cli.deploy import supervise
from rc_cli.deploy.processes import OnExit, Process
from rc_cli.lab.lab_file import read_lab
from rc_cli.lab.policies import check_policies
from rc_cli.lab.sites import lab_site
from rc_cli.ledger_options import find_ledger
from rc_cli.main import main
from rc_core.errors import UserError

pytestmark = pytest.mark.quick

SIM = {'embodiment': 'so101', 'backend': 'sim', 'cameras': ['top']}
REAL = {
    'name': 'bench',
    'embodiment': 'so101',
    'backend': 'feetech',
    'backend_options': {'port': 'no_port', 'calibration': 'none.json'},
    'cameras': {'top': {'device': '/dev/v4l/by-id/no-such-camera'}},
    'home': {'gripper': 0.0},
    'data': 'bench',
}
TWO = {'new': {'python': 'mine:policy'}, 'old': {'python': 'mine:policy'}}


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv('DISPLAY', ':none')


def write_lab(more='', **keys):
    path = Path('lab.yaml')
    path.write_text(yaml.safe_dump({'robot': SIM, 'policies': TWO} | keys) + more)
    return path


def colosseum(words):
    result = CliRunner().invoke(main, words.split(), catch_exceptions=False)
    return result.exit_code, result.output


def write_checkpoint(folder, lift):
    """The files that are read without LeRobot, with `lift` as the range of one joint's states."""
    folder = Path(folder)
    folder.mkdir(parents=True)
    config = {
        'input_features': {'observation.images.top': {'type': 'VISUAL', 'shape': [3, 48, 64]}},
        'output_features': {'action': {'type': 'ACTION', 'shape': [6]}},
    }
    (folder / 'config.json').write_text(json.dumps(config))
    step = {'registry_name': 'normalizer_processor', 'state_file': 'model.safetensors'}
    for name in ('policy_preprocessor.json', 'policy_postprocessor.json'):
        (folder / name).write_text(json.dumps({'steps': [step]}))
    header = {
        f'observation.state.{end}': {'dtype': 'F32', 'shape': [6], 'data_offsets': [at, at + 24]}
        for end, at in (('min', 0), ('max', 24))
    }
    text = json.dumps(header).encode()
    states = np.array([[0, each, 29, 83, -90, 50] for each in lift], '<f4').tobytes()
    (folder / 'model.safetensors').write_bytes(len(text).to_bytes(8, 'little') + text + states)


@pytest.mark.parametrize(
    ('lift', 'units'), [((-104, 20), 'so101_degrees'), ((10, 185), 'so101_legacy'), ((-90, 20), '')]
)
def test_units_are_taken_only_if_no_others_fit(lift, units):
    folders = 'act/checkpoints/020000/pretrained_model', 'on'
    for folder in folders:
        write_checkpoint(folder, lift)
    status, said = colosseum(f'lab init {" ".join(folders)} --environment {sys.executable}')
    if not units:
        assert (status, Path('lab.yaml').exists()) == (1, False)
        assert 'so101_degrees' in said
        assert 'so101_percent' in said
        return
    assert f'fits only {units}' in said
    lab = read_lab(Path('lab.yaml'))
    assert [(name, each.profile) for name, each in lab.policies.items()] == [
        ('on', units),
        ('act/020000', units),
    ]
    assert list(lab_site(lab).cameras) == ['top']
    assert 'already exists' in colosseum('lab init on')[1]


def test_one_checkpoints_units_are_not_taken_for_anothers():
    write_checkpoint('old', (-90, 20))
    write_checkpoint('new', (-104, 20))
    status, said = colosseum(f'lab init old new --environment {sys.executable}')
    assert (status, Path('lab.yaml').exists()) == (1, False)
    assert 'old could be in so101_degrees or so101_percent' in said


def test_a_policy_has_the_files_keys_unless_it_gives_its_own():
    policies = TWO | {'si': {'python': 'mine:policy', 'profile': None, 'overlap': False}}
    question = 'question: {policies: [si, new], on: time, time_limit: 30 s, margin: 5%}'
    lab = read_lab(write_lab(question, policies=policies, profile='so101_degrees', overlap=True))
    served = [(name, each.profile, each.overlap) for name, each in lab.policies.items()]
    assert served == [('si', None, False), ('new', 'so101_degrees', True)]
    assert (lab.measure.name, lab.measure.time_limit, lab.question.margin) == ('time', 30, 0.05)


@pytest.mark.parametrize(
    ('keys', 'why'),
    [
        ({'policies': {'new': 'runs/new'}}, 'policies.new: say what it is'),
        ({'policies': {20000: {'lerobot': 'a'}}}, 'put this in quotes'),
        ({'policies': {'new': {'lerobot': 'a', 'python': 'b:c'}}}, 'give one of lerobot'),
        ({'question': {'policies': ['neww']}}, "did you mean 'new'"),
        ({'question': {'threshold': 0.8}}, "question: a threshold is for one policy's rate"),
        ({'robot': 'so101'}, 'robot: there is no file'),
        ({'arena': {'listen': '0.0.0.0:17710'}}, 'not a loopback address'),
        ({'tasks': [{'instruction': 'Fold', 'conditions': ['Folded']}]}, 'cannot judge'),
        ({'environment': 'nowhere'}, 'neither a Python nor'),
    ],
)
def test_a_mistake_is_named_before_a_question_is_asked(keys, why):
    write_lab(**keys)
    status, said = colosseum('lab run --unattended')
    assert status == 1
    assert why in said
    assert not Path('lab-data/ledger.db').exists()


def test_a_policy_whose_camera_the_robot_lacks_is_refused():
    Path('mine.py').write_text('def policy(seen): return seen.positions')
    lab = read_lab(write_lab(policies={'new': {'python': 'mine:policy', 'cameras': ['wrist']}}))
    with pytest.raises(UserError, match=r'policies\.new: it needs the camera wrist'):
        check_policies(lab, lab_site(lab))


def test_another_function_under_the_same_name_is_another_policy():
    Path('mine.py').write_text('def a(seen): return seen.positions\nb = a')
    targets = {'x': 'mine:a', 'y': 'mine:a', 'z': 'mine:b'}
    lab = read_lab(write_lab(policies={name: {'python': each} for name, each in targets.items()}))
    x, y, z = (entry.revision for entry in check_policies(lab, lab_site(lab)).entries)
    assert x == y != z


def test_only_the_policies_run_in_the_folder_of_a_lab_file(monkeypatch):
    def note(processes):
        started.update({process.executable: process.folder for process in processes})
        started['launcher'] = Path.cwd()
        return True

    here, started = Path.cwd(), {}
    monkeypatch.setattr(supervise, 'run', note)
    Path('far').mkdir()
    Path('far/mine.py').write_text('def policy(seen): return seen.positions')
    Path('far/env').symlink_to(sys.prefix)
    write_lab(environment='env').rename('far/lab.yaml')
    status, said = colosseum('lab run far/lab.yaml --unattended')
    assert status == 130, said
    assert started.pop('serve_sources') == str(here / 'far')
    # Or the driver could open another calibration than the one that was confirmed.
    assert (started.pop('launcher'), set(started.values())) == (here, {''})


def test_a_real_robot_keeps_its_checks_and_its_simulator_shares_nothing_with_it():
    Path('site.yaml').write_text(yaml.safe_dump(REAL))
    lab = read_lab(write_lab(robot='site.yaml'))
    assert 'the top camera is not plugged in' in colosseum('lab run')[1]
    real, simulator = lab_site(lab), lab_site(lab, simulated=True)
    assert (real.backend, real.robot_folder) == ('feetech', Path('bench').absolute())
    assert real.folder == Path('lab-data/site').absolute()  # its journal goes with the ledger
    assert (simulator.backend, simulator.backend_options) == ('sim', {})
    assert (simulator.cameras, simulator.home) == ({'top': None}, real.home)
    assert not {simulator.folder, simulator.robot_folder} & {real.folder, real.robot_folder}
    assert simulator.ros_namespace != real.ros_namespace


def test_commands_find_a_labs_ledger_unless_the_file_is_no_lab_file(tmp_path):
    write_lab()
    ledger = tmp_path / 'lab-data/ledger.db'
    assert [find_ledger(given) for given in (None, Path('lab.yaml'), tmp_path)] == [ledger] * 3
    for of_another_program in (yaml.safe_dump(REAL), 'robot: {type: so101}', 'a: {{ b }}: c'):
        Path('lab.yaml').write_text(of_another_program)
        assert find_ledger(None) == DEFAULT_LEDGER.expanduser()
    ledger.parent.mkdir()
    with pytest.raises(UserError, match='not valid YAML'):
        find_ledger(None)


def test_a_follower_runs_after_its_leader_and_an_essential_death_ends_all(capfd):
    Path('parts').mkdir()
    Path('parts/leader.py').write_text('print(open("word").read())')
    Path('parts/word').write_text('leading')
    Path('parts/follower.py').write_text('import os; os.kill(os.getpid(), 9)')
    variables = {'PYTHONPATH': str(Path.cwd())}
    follower = Process('parts', 'follower', '/', variables, on_exit=OnExit.ESSENTIAL, title='it')
    leader = Process('parts', 'leader', '/', variables, then=follower, folder='parts')
    leader = replace(leader, on_exit=OnExit.END_ALL)
    with pytest.raises(UserError, match='it was killed or crashed'):
        supervise.run([leader])
    assert capfd.readouterr().err == 'leading\nleader has finished.\n'


def test_a_labs_site_is_not_run_without_its_arena():
    path = write_lab()
    result = CliRunner().invoke(main, ['site', 'run', str(path)])
    assert result.exit_code != 0
    assert f'colosseum lab run {path}' in result.output
