import sys
import venv
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

from rc_cli.main import main
from rc_sim.world import World

pytestmark = pytest.mark.quick

POLICIES = """
import os
import numpy as np
from rc_core.embodiment import load_embodiment
from rc_policy_sdk import Chunk, TooLateError
from rc_sim.policies.characters import CHARACTERS
from rc_sim.policies.pick_and_place import PickAndPlace
from rc_sim.roster import POLICIES

best = CHARACTERS[POLICIES['so101'][0]]
skilled = PickAndPlace(load_embodiment('so101'), best, np.random.default_rng(0))
degrees = lambda seen: np.degrees(seen.positions)
dying = lambda seen: os._exit(3)
still = lambda seen: seen.positions
swinging = lambda seen: np.tile([1, 0, 0, 0, 0, 0, 0, 0], (15, 1))

def folded(seen):
    assert (seen.max_steps, seen.robot.home[1], list(seen.images)) == (1800, -1.7, ['top'])
    assert abs(seen.positions[1] + 1.7) < 0.05
    return Chunk(seen.positions, done=True)

def rising(seen):
    assert seen.step == 0 or seen.tail.shape[1] == 8
    assert seen.step == 0 or seen.poses[0, 2] > seen.robot.hands[0].home[2]
    rise = np.outer(seen.step + np.arange(40), [0, 0, 0.001, 0, 0, 0, 0, 0])
    return Chunk(np.append(seen.robot.hands[0].home, 1) + rise, poses=True)

def slow(seen):
    if seen.calls_left != 28:
        raise TooLateError('no reply came in time')
    return seen.positions
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path('tried.py').write_text(POLICIES)
    return lambda flags: CliRunner().invoke(main, ['try', *flags.split()], catch_exceptions=False)


def test_a_skilled_policy_does_the_task_and_is_filmed(run):
    result = run('--python tried:skilled --embodiment so101 --name mine')
    assert result.exit_code == 0, result.output
    assert 'progress 1.00' in result.output
    with Image.open('colosseum-try/mine/seed-0/rollout.gif') as film:
        assert film.n_frames > 5


def test_a_long_rollout_is_filmed_whole_in_few_pictures(run, monkeypatch):
    monkeypatch.setattr('rc_cli.tryout._MOST_PICTURES', 4)
    run('--python tried:swinging --profile pi05_droid --timeout 3 --name mine')
    with Image.open('colosseum-try/mine/seed-0/rollout.gif') as film:
        assert film.n_frames <= 5
        assert film.n_frames * film.info['duration'] >= 3000


def test_wrong_units_are_refused_as_a_site_would(run):
    result = run('--python tried:degrees --embodiment so101')
    assert result.exit_code == 1
    assert '0 steps' in result.output
    assert 'its units must be wrong' in result.output


def test_a_profiles_steps_go_through_the_limiter(run):
    result = run('--python tried:swinging --profile pi05_droid --steps 10 --name mine')
    assert result.exit_code == 0, result.output
    assert '10 steps, 2 calls' in result.output
    assert 'steps clamped: acceleration' in result.output
    with Image.open('colosseum-try/mine/seed-0/observation_wrist_image_left.png') as image:
        assert image.size == (224, 224)


def test_a_policy_starts_from_the_given_pose_with_its_own_camera(run):
    flags = '--camera top --timeout 60 --pose 0,-1.7,1.6,1.2,0,0'
    result = run(f'--python tried:folded --embodiment so101 {flags}')
    assert 'the policy was done' in result.output


def test_a_policy_does_the_same_in_another_environment(run):
    flags = '--python tried:rising --embodiment droid --overlap --timeout 4'
    here, there = run(flags), run(f'{flags} --environment {sys.prefix}')
    assert here.exit_code == 0, here.output
    assert '@overlap' in here.output
    assert ' 1 calls' not in here.output
    assert there.output == here.output


def test_an_environment_that_cannot_run_the_policy_is_named(run):
    flags = '--python tried:still --embodiment so101 --environment'
    assert 'neither a Python nor' in run(f'{flags} ./absent').output
    dying = flags.replace('still', 'dying')
    assert 'died with status 3' in run(f'{dying} {sys.executable} --rollouts 2').output
    venv.create('bare')
    assert 'It needs this SDK' in run(f'{flags} bare').output


def test_a_late_call_is_spent_and_only_three_in_a_row_fail(run):
    result = run('--python tried:slow --embodiment so101 --language-model')
    assert '1 steps, 6 calls' in result.output
    assert 'FAILED: 3 calls in a row were late' in result.output


def test_an_agent_is_held_to_its_calls(run):
    result = run('--python tried:still --embodiment so101 --language-model')
    assert result.exit_code == 0
    assert '30 steps, 30 calls, steps clamped: none; its budget was spent' in result.output


def test_a_rollout_that_the_monitor_stops_fails_with_its_reason(run, monkeypatch):
    monkeypatch.setattr(World, 'command', lambda *_: None)  # the motors are off
    result = run('--python tried:skilled --embodiment so101')
    assert result.exit_code == 1
    assert "FAILED: the robot's controller has stopped" in result.output
