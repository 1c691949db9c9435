"""What wild rollouts and homing really touch in the simulator, with the guard and without it."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import click
from tabulate import tabulate

from harness.wild import BOXES, OfflineSite, home_from_clear_pose, wild_rollout

MAX_TABLE_SPEED = 0.15
SECONDS = 6

_site = cache(OfflineSite)


def _wild(name, guarded, seed):
    return wild_rollout(_site(name, guarded=guarded), seed, SECONDS)


def _homing(name, guarded, seed):
    return home_from_clear_pose(_site(name, guarded=guarded, cube=False), seed)


def _counts(outcomes):
    speeds = [outcome.table_speed for outcome in outcomes if outcome.table_speed is not None]
    return {
        'itself': sum(bool(outcome.touched_itself) for outcome in outcomes),
        'a box': sum(outcome.touched_box for outcome in outcomes),
        'the table': len(speeds),
        'too fast': sum(speed > MAX_TABLE_SPEED for speed in speeds),
        'fastest, m/s': max(speeds, default=0),
        'reported': sum(bool(outcome.reported) for outcome in outcomes),
        'other stops': sum(bool(outcome.stop and not outcome.reported) for outcome in outcomes),
        'no path': sum(bool(outcome.refusal) for outcome in outcomes),
    }


def _table(pool, run, robots, seeds, forbidden):
    """Print one table. Returns the guarded robots that did something forbidden."""
    rows, failed = [], []
    for name in robots:
        for guarded in (False, True):
            counts = _counts(list(pool.map(partial(run, name, guarded), seeds, chunksize=10)))
            rows.append({'robot': name, 'guard': 'on' if guarded else 'off', **counts})
            if guarded and any(counts[column] for column in forbidden):
                failed.append(name)
    click.echo(tabulate(rows, 'keys', floatfmt='.3f') + '\n')
    return failed


@click.command()
@click.argument('robots', nargs=-1, type=click.Choice(list(BOXES)))
@click.option('--runs', default=1000, show_default=True, help='Of each kind, on each robot.')
@click.option('--first-seed', default=100_000, show_default=True)
def main(robots, runs, first_seed):
    robots, seeds = robots or list(BOXES), range(first_seed, first_seed + runs)
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        click.echo(f'Of {runs} wild rollouts of {SECONDS} s, those that touched:\n')
        failed = _table(pool, _wild, robots, seeds, ('itself', 'a box', 'too fast', 'reported'))
        click.echo(f'Of {runs} homings from clear poses, those that touched:\n')
        failed += _table(pool, _homing, robots, seeds, ('itself', 'a box', 'the table'))
    if failed:
        raise click.ClickException(f'the guard failed on {", ".join(sorted(set(failed)))}')


if __name__ == '__main__':
    main()
