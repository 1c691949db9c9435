"""demo.launch.py, under launch_testing."""

import tempfile
import unittest
from pathlib import Path

import pytest

pytest.importorskip('launch_testing', reason="needs ROS 2's launch tools, which no wheel provides")

import launch_testing
from launch import LaunchDescription

from harness.launching import include
from rc_arena.results.tracks import read_results
from rc_ranking import rank


@pytest.mark.launch_test
def generate_test_description():
    folder = tempfile.TemporaryDirectory()
    demo = include('demo.launch.py', headless='true', pairs=1, data=folder.name)
    return LaunchDescription([demo, launch_testing.actions.ReadyToTest()]), {'folder': folder}


class TestDemo(unittest.TestCase):
    def test_it_shows_its_progress(self, proc_output):
        proc_output.assertWaitFor('Pair 1 of 1', stream='stdout', timeout=180)


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_the_pair_is_in_the_ledger(self, folder):
        (board,) = rank(read_results(Path(folder.name) / 'ledger.db'))
        assert (board.kind, board.pairs) == ('simulated', 1)

    def test_every_process_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
