"""From an observation to the first safe command, through a site's nodes and the arena."""

import os
import sys
from pathlib import Path

import numpy as np
from rclpy.qos import QoSProfile

from bench.latency.common import POOLS, milliseconds, peer, sent_at
from bench.latency.peers import NUDGE, STEPS_FROM_REST
from bench.ranking.common import show
from harness import wait_for
from harness.lab import Lab, Program, Site
from rc_core.embodiment import Vector
from rc_msgs.msg import ActionChunk
from rc_runtime import topics

STEPS = STEPS_FROM_REST + 60


def start_site(lab: Lab) -> Site:
    """Start a site whose cameras show photographs, so that no rendering competes for the CPU."""
    _install_backend(lab.folder)
    site = lab.add_site()
    command = [sys.executable, '-m', 'bench.latency.backend', site.config]
    site.program = Program(command, site.program.log).start()
    return site


def run(lab: Lab) -> None:
    site = start_site(lab)
    operator, commands, rows = site.operator, [], []
    operator.node.create_subscription(
        ActionChunk, topics.DRIVER_COMMANDS, commands.append, QoSProfile(depth=STEPS)
    )
    for pool, size in POOLS.items():
        with peer(lab, 'arena', lab.address, *size, 'nudge'):
            operator.claim('nudge', STEPS)
            operator.start()
            rollout = operator.safety().rollout.rollout_id
            report = operator.safety(lambda state: state.rollout.cause).rollout
            assert report.cause == 'budget', f'the rollout was cut short: {report.detail}'
            operator.score(0.0)
            operator.drop()
        wait_for(lambda: not operator.trial().request.pairs, 'the policies to leave')
        sent = [command for command in commands if command.rollout_id == rollout and command.values]
        times = np.array([sent_at(command) for command in sent])
        offsets = np.array([command.values[0] for command in sent])
        for start, offset, length in (('at rest', NUDGE, 3), ('moving', -NUDGE, 2)):
            waits = _waits(times, np.isclose(offsets, offset), length)
            rows.append([pool, start, len(waits), *milliseconds(waits)])
    site.program.stop()
    show(['the pool', 'the arm was', 'chunks', 'median ms', 'p95 ms'], rows)


def _waits(times: Vector, is_first_row: np.ndarray, length: int) -> Vector:
    """From a chunk's last command, after which the observation is taken, to the next's first."""
    firsts = np.flatnonzero(is_first_row)
    return times[firsts[1:]] - times[firsts[:-1] + length - 1]


def _install_backend(folder: Path) -> None:
    """As any third party's: an entry point, here of a distribution that lasts for this run."""
    record = folder / 'plugins/photographs-0.dist-info'
    record.mkdir(parents=True, exist_ok=True)
    (record / 'METADATA').write_text('Name: photographs\nVersion: 0\n')
    (record / 'entry_points.txt').write_text(
        '[robocolosseum.backends]\nphotographs = bench.latency.backend:PhotoBackend\n'
    )
    root = Path(__file__).parents[2]
    paths = [record.parent, root, root / 'test', *filter(None, [os.environ.get('PYTHONPATH')])]
    os.environ['PYTHONPATH'] = os.pathsep.join(map(str, paths))
