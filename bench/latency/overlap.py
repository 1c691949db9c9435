"""The share of a rollout in which the arm moves, with and without overlap, through a whole site."""

import numpy as np
from rclpy.qos import QoSProfile

from bench.latency.common import peer, sent_at
from bench.latency.nodes import start_site
from bench.ranking.common import show
from harness import wait_for
from harness.lab import Lab
from rc_msgs.msg import ActionChunk
from rc_runtime import topics

STEPS = 800
# A command that moves no joint by this many radians is a standstill. A step takes about 0.01.
STILL = 0.001


def run(lab: Lab) -> None:
    site = start_site(lab)
    operator, commands, rows = site.operator, [], []
    operator.node.create_subscription(
        ActionChunk, topics.DRIVER_COMMANDS, commands.append, QoSProfile(depth=STEPS)
    )
    for actions in ('joints', 'poses'):
        with peer(lab, 'overlap', lab.address, actions):
            pair = operator.claim('circle', STEPS)
            sides = 'select policy from sides where assignment_id = ? order by side'
            for (policy,) in lab.query(sides, pair):
                operator.start()
                for step in range(100, STEPS, 100):  # each wait has a timeout of its own
                    operator.safety(lambda s, step=step: s.rollout.steps > step or s.rollout.cause)
                report = operator.safety(lambda state: state.rollout.cause).rollout
                assert report.cause == 'budget', f'the rollout was cut short: {report.detail}'
                operator.score(0.0)
                sent = [c for c in commands if c.rollout_id == report.rollout_id and c.values]
                rows.append(
                    [actions, 'yes' if policy.endswith('overlap') else 'no', *_figures(sent)]
                )
            operator.submit('tie')
        wait_for(lambda: not operator.trial().request.pairs, 'the policies to leave')
    site.program.stop()
    show(['actions', 'overlap', 'seconds', 'moving', 'stops'], sorted(rows))


def _figures(commands: list[ActionChunk]) -> list[str]:
    """Count from the moment of arming, so the wait for the first chunk is a standstill too."""
    lengths = np.diff([sent_at(command) for command in commands])
    moves = np.abs(np.diff([command.values for command in commands], axis=0)).max(axis=1) > STILL
    end = np.flatnonzero(moves)[-1] + 1
    lengths, moves = lengths[:end], moves[:end]
    stops = np.count_nonzero(moves[:-1] & ~moves[1:])
    return [f'{lengths.sum():.1f}', f'{lengths[moves].sum() / lengths.sum():.1%}', str(stops)]
