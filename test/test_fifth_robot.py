"""The fifth robot of docs/robots/ros2-control.md: two data files, and no code."""

import re
import sys
from pathlib import Path

import pytest
import yaml

from harness.controller import Robot
from harness.lab import Lab, Program
from rc_cli.config import read_site_config
from rc_core.backend import backend_options
from rc_core.embodiment import load_embodiment

GUIDE = Path(__file__).parent.parent / 'docs/robots/ros2-control.md'
# It moves the first joint to where the colour of the picture says, and closes the gripper.
POLICY = """
import sys
import numpy as np
from rc_policy_sdk import serve

def policy(observation):
    pose = np.array(observation.robot.home)
    seen = all(image.shape == (120, 160, 3) for image in observation.images.values())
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
def robot(site):
    config = read_site_config(site.config)
    options = backend_options(config.backend, config.backend_options)
    robot = Robot.at_home(load_embodiment(config.embodiment), options)
    for source in config.cameras.values():
        robot.add_camera(source.topic, 160, 120)
    yield robot.start()
    robot.close()


def test_a_robot_added_by_its_data_file_is_checked_and_runs_a_scored_rollout(lab, site, robot):
    lab.arena.start()
    lab.start_policies()
    site.program.start()
    operator = site.operator
    pair = operator.claim('reach', timeout_steps=45)
    operator.run_side(0.7)

    assert robot.rejected == []
    pose = robot.positions()
    assert pose['shoulder_pan_joint'] == pytest.approx(0.3, abs=0.01)
    assert pose['robotiq_85_left_knuckle_joint'] == pytest.approx(0.7929)
    operator.drop()
    assert lab.endings(pair) == [('A', 'budget')]
    assert lab.scores(pair) == [('A', 0.7, 0)]
