"""The monitor's tick on a whole simulated G1 site, while wild policies keep the guard at work."""

import os
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import click
import numpy as np
from tabulate import tabulate

from bench import TESTS
from bench.control import MAX_TICK_ERROR, PERIOD, Probe, tick_row
from bench.recording import use_local_face_model
from harness.lab import Lab, Program
from harness.wild import keep_out
from rc_runtime.process import keep_time

EMBODIMENT = 'g1'


@click.command()
@click.option('--minutes', default=3.0, show_default=True)
def main(minutes):
    os.environ.update(PYTHONPATH=TESTS)
    os.environ.setdefault('ROS_DOMAIN_ID', '78')
    use_local_face_model()
    boxes = {name: box.model_dump(mode='json') for name, box in keep_out(EMBODIMENT).items()}
    peer = [sys.executable, '-m', 'bench.control_peers']
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        lab = stack.enter_context(closing(Lab(folder)))
        site = lab.add_site(embodiment=EMBODIMENT, keep_out=boxes)
        for name in ('one', 'two'):
            policy = Program([*peer, 'wild', name, lab.address, EMBODIMENT], folder / name)
            stack.callback(policy.start().stop)
        lab.arena.start()
        site.program.start()
        probe = Probe(site)
        site.operator.safety(lambda state: not state.blockers)
        timer = Program([*peer, 'timer', folder / 'ticks'], folder / 'timer').start()
        stack.callback(timer.stop)
        keep_time(site.operator.node)

        in_rollouts, steps, changed = [], 0, 0
        until = time.monotonic() + 60 * minutes
        while time.monotonic() < until:
            probe.begin_rollout('wild')
            first = len(probe.ticks)
            probe.settle()
            in_rollouts += [length for _, length in probe.ticks[first:]]
            rollout = site.operator.safety().rollout
            steps += rollout.steps
            changed += max(rollout.clamps.body, rollout.clamps.surface, rollout.clamps.keep_out)
        timer.stop()
        bare = np.diff(np.loadtxt(folder / 'ticks'))
    click.echo(f'The guard changed at least {changed} of {steps} steps.\n')
    rows = [tick_row('safety monitor', in_rollouts), tick_row('bare rclpy timer', bare)]
    headers = [f'tick error, ms, of {1000 * PERIOD:.1f}', 'ticks', 'median', 'p99', 'worst']
    click.echo(tabulate(rows, headers, floatfmt='.2f') + '\n')
    if rows[0][3] > 1000 * PERIOD * MAX_TICK_ERROR:
        raise click.ClickException(f'the p99 tick error is over {MAX_TICK_ERROR:.0%} of a period')


if __name__ == '__main__':
    main()
