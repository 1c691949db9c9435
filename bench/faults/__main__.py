"""Run the faults, let the sites finish, and compare the ledger with what operators were told."""

import json
import os
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import click
from tabulate import tabulate

from bench.faults.faults import Faults
from bench.faults.oracle import query
from bench.faults.world import POLICIES, SITES, World
from harness import wait_for

BACKUP_EVERY = 10
# The other faults come at once, while the system is still recovering from the last.
AFTER_RECOVERY = 0.7
_SIZES = 'select n, count(*) from (select count(*) as n from sides group by assignment_id)'


def run(world: World, count: int, seed: int) -> dict[str, Any]:
    faults, oracle = Faults(world, seed), world.oracle
    rng, kinds = faults.random, list(faults.shares)
    plan = kinds + rng.choices(kinds, list(faults.shares.values()), k=count - len(kinds))
    rng.shuffle(plan)

    def await_a_score() -> None:
        before = oracle.scores_by.total()
        wait_for(lambda: oracle.scores_by.total() > before, 'a further score')

    for number, fault in enumerate(plan):
        if number % BACKUP_EVERY == 0:
            await_a_score()
            faults.back_up()
        if rng.random() < AFTER_RECOVERY:
            await_a_score()
        time.sleep(rng.uniform(0, 0.4))
        fault()
    await_a_score()
    for name in SITES:
        world.actors[name].pipe.send_bytes(b'finish')
    with suppress(AssertionError):  # the breaches will say what is left
        wait_for(lambda: oracle.settled == set(SITES), 'the sites to settle')
    return {
        'faults': Counter(fault.__name__.replace('_', ' ') for fault in plan),
        'work': {
            'scores confirmed': len(oracle.confirmed['scores']),
            'scores that restores took out': faults.rolled_back,
            'writes that failed': oracle.unwritable.total(),
            **_counts(world, 'assignments', 'select state, count(*) from states'),
            **_counts(world, 'trials by their sides', _SIZES),
            **_counts(world, 'attempts', 'select ending, count(*) from attempts'),
        },
        'breaches': oracle.breaches(world.ledger, world.journals, POLICIES, POLICIES[0]),
    }


def _counts(world: World, what: str, sql: str) -> dict[str, int]:
    return {f'{what}: {kind}': count for kind, count in query(world.ledger, f'{sql} group by 1')}


@click.command()
@click.option('--faults', 'count', default=200, help='Each kind comes once at least.')
@click.option('--seed', default=0)
@click.option('--json', 'as_json', is_flag=True)
def main(count: int, seed: int, as_json: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its processes are ended
    os.environ['OPENBLAS_NUM_THREADS'] = '1'
    with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder))) as world:
        report = run(world, count, seed)
    if as_json:
        click.echo(json.dumps(report))
    else:
        breaches = {name: len(cases) for name, cases in report['breaches'].items()}
        for title, rows in (report | {'breaches': breaches}).items():
            click.echo(tabulate(sorted(rows.items()), [title, 'count'], 'github') + '\n')
    if broken := {name: cases[:5] for name, cases in report['breaches'].items() if cases}:
        sys.exit(f'Breached: {broken}')


if __name__ == '__main__':
    main()
