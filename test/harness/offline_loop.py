"""An offline site that a test feeds with chunks of its own."""

import numpy as np

from rc_safety_monitor.chunks import Chunk
from rc_sim.offline.site import OfflineSite


class OfflineLoop(OfflineSite):
    """Leaves out the policy bridge, so that a test can send what no bridge would."""

    def __init__(self, robot, world):
        super().__init__(robot, world)
        self.loses_command = lambda: False

    def deliver(self, command):
        if command.positions is None or not self.loses_command():
            super().deliver(command)

    @property
    def wants_chunk(self):
        return self.monitor.mode == 'armed' and not self.monitor.report()['queued']

    def send(self, rows, mode='position'):
        """Ignored, as by the monitor, while rows are queued."""
        report, names = self.monitor.report(), self.robot.joint_names
        values = np.ravel(rows)
        self.monitor.receive(
            Chunk(report['rollout_id'], mode, names, values, report['steps'], self.time)
        )
