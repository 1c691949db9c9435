"""The monitor's tick on a whole simulated G1 site, while wild policies keep the guard at work."""

import time
from contextlib import ExitStack

import click
import numpy as np
from tabulate import tabulate

from bench.control import MAX_TICK_ERROR, PEER, PERIOD, open_lab, start_site, tick_row
from harness.wild import keep_out

EMBODIMENT = 'g1'


@click.command()
@click.option('--minutes', default=3.0, show_default=True)
def main(minutes):
    boxes = {name: box.model_dump(mode='json') for name, box in keep_out(EMBODIMENT).items()}
    with ExitStack() as stack:
        lab, folder = open_lab(stack)
        site = lab.add_site(embodiment=EMBODIMENT, keep_out=boxes)
        policies = [[*PEER, 'wild', name, lab.address, EMBODIMENT] for name in ('one', 'two')]
        probe, timer = start_site(stack, lab, site, folder, policies)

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
