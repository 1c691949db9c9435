"""How much the guard is felt in ordinary work: real DROID episodes, and the scripted policies."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import click
import numpy as np
from scipy.stats import binomtest
from tabulate import tabulate

from harness import droid_episodes
from harness.wild import WatchedSite
from rc_guard.constraints import CONSTRAINTS
from rc_sim.cameras import Cameras
from rc_sim.rehearsal import rehearse, scripted_policy
from rc_sim.roster import POLICIES

MAX_SHARE_CHANGED = 0.01
JUDGED_DEPTH = 0.01


def real_episodes():
    """Print the share of steps changed. Returns whether it is small enough."""
    episodes = droid_episodes.read_episodes()
    if not episodes:
        click.echo(f'Skipped the real episodes: {droid_episodes.VARIABLE} names no file.\n')
        return True
    steps = sum(len(measured) for measured, _ in episodes)
    lowest = [droid_episodes.lowest_point(measured) for measured, _ in episodes]
    shares = {}
    for depth in (0.005, JUDGED_DEPTH, 0.02):
        changed = np.zeros(2)
        for (measured, commanded), height in zip(episodes, lowest, strict=True):
            before = np.vstack([measured[:1], measured[:-1]])
            changed[0] += droid_episodes.steps_changed(measured, before, height - depth)
            changed[1] += droid_episodes.steps_changed(commanded, measured, height - depth)
        shares[depth] = changed / steps
    rows = [(f'{1000 * depth:g}', *share) for depth, share in shares.items()]
    headers = ["mm under each episode's lowest point", 'path as measured', 'as commanded']
    click.echo(f'Share of {steps} real steps that the guard changed:\n')
    click.echo(tabulate(rows, headers, floatfmt='.2%') + '\n')
    return max(shares[JUDGED_DEPTH]) < MAX_SHARE_CHANGED


@cache
def _site(name, guarded):
    site = WatchedSite(name, guarded=guarded, boxes=False)
    return site, Cameras(site.world.model, [site.world.rig.camera.name])


def _scripted(name, character, guarded, seed):
    """Whether the policy succeeded, its steps, and how many of them the guard changed."""
    site, cameras = _site(name, guarded)
    site.restart(seed=seed)
    result = rehearse(site, cameras, scripted_policy(site.robot, character, seed))
    changed = sum(getattr(result.record.clamps, constraint) for constraint in CONSTRAINTS)
    return result.progress == 1, result.record.steps, changed


def scripted_policies(robots, scenes):
    """Print success with the guard and without. Returns whether each differs only by chance."""
    rows = []
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for name in robots:
            for character in POLICIES[name]:
                off, on = (
                    np.array(list(pool.map(partial(_scripted, name, character, on), range(scenes))))
                    for on in (False, True)
                )
                won, lost = (on[:, 0] > off[:, 0]).sum(), (on[:, 0] < off[:, 0]).sum()
                # McNemar's exact test, since both ran on the same scenes.
                p = binomtest(won, won + lost).pvalue if won + lost else 1.0
                changed = on[:, 2].sum() / on[:, 1].sum()
                rows.append((name, character, off[:, 0].mean(), on[:, 0].mean(), p, changed))
    headers = ['robot', 'policy', 'success, off', 'on', 'p', 'steps changed']
    click.echo(f'Scripted policies on {scenes} scenes each:\n')
    click.echo(tabulate(rows, headers, floatfmt='.3f') + '\n')
    return all(row[4] > 0.05 / len(rows) for row in rows)


@click.command()
@click.argument('robots', nargs=-1, type=click.Choice(list(POLICIES)))
@click.option('--scenes', default=60, show_default=True, help='For each policy, on each robot.')
def main(robots, scenes):
    if not all([real_episodes(), scripted_policies(robots or list(POLICIES), scenes)]):
        raise click.ClickException('the guard is felt in ordinary work')


if __name__ == '__main__':
    main()
