import json
import subprocess

import psutil
import pytest
from click.testing import CliRunner

from harness import wait_for
from harness.lab import COLOSSEUM, Program
from rc_cli.commands.demo import command as demo_command
from rc_sim.roster import POLICIES


def test_the_headless_demo_prints_one_json_board_that_its_ledger_reproduces(tmp_path):
    data = tmp_path / "a user's 100% folder"
    command = [*COLOSSEUM, 'demo', '--headless', '--pairs', '1', '--json', '--data', data]
    demo = subprocess.run(command, capture_output=True, text=True)
    assert demo.returncode == 0, demo.stderr
    assert 'Pair 1 of 1' in demo.stderr
    assert 'Traceback' not in demo.stderr
    (board,) = json.loads(demo.stdout)['boards']
    assert (board['embodiment'], board['pairs'], len(board['ratings'])) == ('so101', 1, 2)
    for rating in board['ratings']:
        assert rating['policy'] in POLICIES['so101']
        assert rating['low'] < rating['rating'] < rating['high']
    again = subprocess.check_output([*COLOSSEUM, 'rank', data / 'ledger.db', '--json'])
    assert json.loads(again)['boards'] == [board]
    assert (data / 'pages/index.html').as_uri() in demo.stderr.splitlines()[-1]
    assert json.loads((data / 'pages/api/boards.json').read_text())['boards'] == [board]


def test_ctrl_c_in_mid_demo_leaves_no_process_behind(tmp_path):
    demo = Program([*COLOSSEUM, 'demo', '--headless'], tmp_path / 'output').start()
    try:
        wait_for(lambda: 'side A' in demo.log.read_text(), demo.log.read_text, timeout=120)
        family = psutil.Process(demo.process.pid).children(recursive=True)
    finally:
        demo.stop()
    assert len(family) >= 11
    assert not any(process.is_running() for process in family)
    assert demo.process.returncode == 130
    assert 'Traceback' not in demo.log.read_text()


@pytest.mark.parametrize(
    ('flags', 'why'),
    [
        ('--pairs 1 --sides 3', 'short for --scenes N --sides 2'),
        ('--sides 5', 'a trial has 2 to 4 sides'),
        ('--track fine-tune --scenes 1', 'are for the open track'),
    ],
)
def test_a_size_that_cannot_be_run_is_refused(flags, why):
    result = CliRunner().invoke(demo_command, ['--headless', *flags.split()])
    assert result.exit_code
    assert why in result.output + str(result.exception)
