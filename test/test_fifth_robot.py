"""The fifth robot of docs/robots/ros2-control.md: two data files, and no code."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from PIL import Image

from harness import wait_for
from harness.lab import COLOSSEUM, Lab, Program

GUIDE = Path(__file__).parent.parent / 'docs/robots/ros2-control.md'
# It moves the first joint to where the size of its pictures says, and closes the gripper.
POLICY = """
import sys
import numpy as np
from rc_policy_sdk import serve

def policy(observation):
    pose = np.array(observation.robot.home)
    seen = all(image.shape == (480, 640, 3) for image in observation.images.values())
    pose[0], pose[-1] = (0.3 if seen else -0.3), 0.0
    return np.tile(pose, (10, 1))

serve(policy, name=sys.argv[1], embodiment='ur5e', arena=sys.argv[2])
"""


def from_the_guide(name):
    return re.search(rf'```yaml\n(# {name}\n.*?)```', GUIDE.read_text(), re.DOTALL)[1]


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    lab.policies = {
        name: Program([sys.executable, '-c', POLICY, name, lab.address], tmp_path / name)
        for name in ('one', 'two')
    }
    yield lab
    lab.close()


@pytest.fixture
def site(lab):
    settings = yaml.safe_load(from_the_guide('site.yaml'))
    del settings['name']
    site = lab.add_site(**settings)
    (site.folder / 'ur5e.yaml').write_text(from_the_guide('ur5e.yaml'))
    yield site
    print(site.program.log.read_text())


@pytest.fixture
def robot(site, monkeypatch):
    command = [sys.executable, '-m', 'harness.controller', site.config, '--cameras']
    monkeypatch.setenv('PYTHONPATH', str(Path(__file__).parent), prepend=':')
    robot = Program(command, site.folder / 'robot')
    yield robot.start()
    robot.stop()
    assert robot.process.returncode == 0, f'it rejected a command: {robot.log.read_text()}'


def check(site):
    ended = subprocess.run(
        [*COLOSSEUM, 'site', 'check', site.config], capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def test_a_robot_added_by_its_data_file_is_checked_and_runs_a_scored_rollout(lab, site, robot):
    lab.arena.start()
    lab.start_policies()
    wait_for(lab.ledger.exists, 'the arena')
    assert 'camera wrist: 640x480' in check(site)
    assert Image.open(site.folder / 'data/cameras/wrist.jpg').width == 640

    site.program.start()
    operator = site.operator
    pair = operator.claim('reach', timeout_steps=45)
    operator.run_side(0.7)

    pose = operator.held_pose()
    assert (pose[0], pose[-1]) == pytest.approx((0.3, 0.0), abs=0.01)
    assert 'it is running' in check(site)
    assert operator.safety().stop_reason == ''
    operator.drop()
    assert lab.endings(pair) == [('A', 'budget')]
    assert lab.scores(pair) == [('A', 0.7, 0)]
