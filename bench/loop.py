"""Does the whole loop rank the scripted policies by what they do in the physics?"""

import csv
import io
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import click
from tabulate import tabulate

from rc_sim.roster import POLICIES

COLOSSEUM = Path(sys.executable).with_name('colosseum')


def colosseum(*arguments: object) -> str:
    return subprocess.check_output([COLOSSEUM, *map(str, arguments)], text=True)


@click.command()
@click.option('--pairs', default=60)
@click.option('--embodiment', default='so101')
def main(pairs: int, embodiment: str) -> None:
    with tempfile.TemporaryDirectory() as data:
        started = time.monotonic()
        options = ['--pairs', pairs, '--embodiment', embodiment, '--data', data]
        (board,) = json.loads(colosseum('demo', '--headless', '--json', *options))['boards']
        seconds = time.monotonic() - started
        export = colosseum('arena', 'export', Path(data, 'ledger.db'))
        status = colosseum('arena', 'status', Path(data, 'ledger.db'))

    scores = defaultdict(list)
    for row in csv.DictReader(io.StringIO(export)):
        for side in 'ab':
            scores[row[f'policy_{side}']].append(float(row[f'progress_{side}']))
    rows = [
        {
            **{key: rating[key] for key in ('policy', 'rating', 'low', 'high', 'trials')},
            'progress %': 100 * statistics.mean(scores[rating['policy']]),
            'success %': 100 * statistics.mean(p == 1 for p in scores[rating['policy']]),
        }
        for rating in board['ratings']
    ]
    click.echo(f'{board["pairs"]} pairs in {seconds:.0f} s, ranked by {board["method"]}\n')
    click.echo(tabulate(rows, headers='keys', floatfmt='.0f'))
    click.echo(f'\n{status}')
    best, *_, worst = POLICIES[embodiment]
    if (rows[0]['policy'], rows[-1]['policy']) != (best, worst):
        raise click.ClickException(f'{best} should be first, and {worst} last')


if __name__ == '__main__':
    main()
