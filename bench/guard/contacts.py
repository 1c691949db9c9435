"""What wild rollouts and homing really touch in the simulator, with the guard and without it."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product

import click
from tabulate import tabulate

from harness.wild import (
    BOXES,
    WatchedSite,
    home_from_clear_pose,
    one_slow_joint,
    uneven_joints,
    wild_rollout,
)
from rc_guard.paths import NO_PATH

MAX_TABLE_SPEED = 0.15
SECONDS = 5
MOST_REFUSED = 0.03  # of the homings
HARM = ('itself', 'a box', 'too fast', 'reported', 'other stops')
LAGS = {
    'with one joint that lags by 0.15 s': one_slow_joint,
    'in which each joint lags by its own 0 to 0.3 s': uneven_joints,
}

_site = cache(WatchedSite)


def _wild(name, options, seed):
    return wild_rollout(_site(name, **options), seed, SECONDS)


def _homing(name, options, seed):
    return home_from_clear_pose(_site(name, **options), seed)


def _counts(outcomes):
    speeds = [outcome.table_speed for outcome in outcomes if outcome.table_speed is not None]
    # Home says so before it starts, or stops on the way and says so then.
    no_path = sum(NO_PATH in outcome.refusal + outcome.stop for outcome in outcomes)
    stopped = sum(bool(each.stop or each.refusal) and not each.reported for each in outcomes)
    return {
        'itself': sum(bool(outcome.touched_itself) for outcome in outcomes),
        'a box': sum(outcome.touched_box for outcome in outcomes),
        'the table': len(speeds),
        'too fast': sum(speed > MAX_TABLE_SPEED for speed in speeds),
        'fastest, m/s': max(speeds, default=0),
        'reported': sum(bool(outcome.reported) for outcome in outcomes),
        'other stops': stopped - no_path,
        'no path': no_path,
        'at home': sum(outcome.at_home for outcome in outcomes),
    }


def _table(title, run, robots, seeds, guards=(False, True), **options):
    """Print one table, and return its guarded rows."""
    click.echo(f'{title}:\n')
    rows = []
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for name, guarded in product(robots, guards):
            one = partial(run, name, {'guarded': guarded, 'cube': False, **options})
            outcomes = list(pool.map(one, seeds, chunksize=5))
            rows.append({'robot': name, 'guard': 'on' if guarded else 'off', **_counts(outcomes)})
    click.echo(tabulate(rows, 'keys', floatfmt='.3f') + '\n')
    return [row for row in rows if row['guard'] == 'on']


@click.command()
@click.argument('robots', nargs=-1, type=click.Choice(list(BOXES)))
@click.option('--runs', default=1000, show_default=True, help='Of each kind, on each robot.')
@click.option('--first-seed', default=100_000, show_default=True)
def main(robots, runs, first_seed):
    robots, seeds = robots or list(BOXES), range(first_seed, first_seed + runs)
    wild = _table(f'{runs} wild rollouts of {SECONDS} s', _wild, robots, seeds)
    homed = _table(f'{runs} homings from clear poses', _homing, robots, seeds)
    few = seeds[: max(runs // 10, 1)]
    for title, lags in LAGS.items():
        wild += _table(f'{len(few)} wild rollouts {title}', _wild, robots, few, [True], lags=lags)
    # The guard knows nothing of the cube, so these are shown and not judged.
    title = f'{len(few)} wild rollouts with the cube on the table'
    _table(title, _wild, robots, few, [True], cube=True)

    failed = {row['robot'] for row in wild + homed if any(row[column] for column in HARM)}
    for row in homed:
        lost = runs - row['at home'] - row['no path']
        if row['the table'] or lost or row['no path'] > MOST_REFUSED * runs:
            failed.add(row['robot'])
    if failed:
        raise click.ClickException(f'the guard failed on {", ".join(sorted(failed))}')


if __name__ == '__main__':
    main()
