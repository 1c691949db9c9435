"""site.launch.py and arena.launch.py, under launch_testing."""

import tempfile
import unittest
from pathlib import Path

import pytest

pytest.importorskip('launch_testing', reason="needs ROS 2's launch tools, which no wheel provides")

import launch_testing
from launch import LaunchDescription

from harness import scenarios
from harness.lab import Lab
from harness.launching import include


@pytest.mark.launch_test
def generate_test_description():
    folder = tempfile.TemporaryDirectory()
    lab = Lab(Path(folder.name))
    site = lab.add_site()
    description = [
        include('arena.launch.py', config=lab.config),
        include('site.launch.py', config=site.config, panel='false'),
        launch_testing.actions.ReadyToTest(),
    ]
    return LaunchDescription(description), {'lab': lab, 'site': site, 'folder': folder}


class TestSite(unittest.TestCase):
    @classmethod
    def setUpClass(cls, lab):
        lab.start_policies()
        cls.addClassCleanup(lab.close)

    def test_1_whole_pair_reaches_the_ledger(self, lab, site):
        scenarios.whole_pair_reaches_the_ledger(lab, site)

    def test_2_killed_monitor_leaves_the_arm_holding(self, lab, site):
        scenarios.killed_node_leaves_the_arm_holding(lab, site, 'safety_monitor')


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_every_node_exits_cleanly(self, proc_info):
        assert len(proc_info.process_names()) == 7
        launch_testing.asserts.assertExitCodes(proc_info)
