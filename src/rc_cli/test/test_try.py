from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

from rc_cli.main import main
from rc_sim.world import World

pytestmark = pytest.mark.quick

POLICIES = """
import numpy as np
from rc_core.embodiment import load_embodiment
from rc_policy_sdk import TooLateError
from rc_sim.policies.characters import CHARACTERS
from rc_sim.policies.pick_and_place import PickAndPlace
from rc_sim.roster import POLICIES

best = CHARACTERS[POLICIES['so101'][0]]
skilled = PickAndPlace(load_embodiment('so101'), best, np.random.default_rng(0))
degrees = lambda seen: np.degrees(seen.positions)
still = lambda seen: seen.positions
swinging = lambda seen: np.tile([1, 0, 0, 0, 0, 0, 0, 0], (15, 1))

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


def test_wrong_units_are_refused_as_a_site_would(run):
    result = run('--python tried:degrees --embodiment so101')
    assert result.exit_code == 1
    assert '0 steps' in result.output
    assert 'its units must be wrong' in result.output


def test_a_profiles_steps_go_through_the_limiter(run):
    result = run('--python tried:swinging --profile pi05_droid --steps 10 --name mine')
    assert result.exit_code == 0, result.output
    assert '10 steps, 2 calls' in result.output
    assert 'speed 10' in result.output
    with Image.open('colosseum-try/mine/seed-0/observation_wrist_image_left.png') as image:
        assert image.size == (224, 224)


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
