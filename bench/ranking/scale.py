"""Time and memory of large fits, each in a new process; of the command; and of a draw."""

import multiprocessing
import resource
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np

from bench.ranking.common import Settings, abilities, saved, show, simulate, timed
from bench.ranking.real import real_pairs
from rc_ranking import RULES, MatchState, draw_pair, rank
from rc_ranking.models.methods import fit


def run(settings: Settings) -> None:
    rows = []
    for policies, pairs, repeats in ((8, 570_000, 1), (100, 57_000, 1), (8, 570_000, 25)):
        for method in ('dcr', 'dcr-graded', 'btd'):
            with multiprocessing.get_context('spawn').Pool(1) as pool:
                figures = pool.apply(_large_fit, (settings, policies, pairs, repeats, method))
            rows.append([policies, f'{pairs:,}', repeats, method, *figures])
    show(['policies', 'pairs', 'pairs a task', 'method', 'wall s', 'CPU s', 'peak MB'], rows)
    _command(settings)
    _draws(settings)


def _large_fit(
    settings: Settings, policies: int, pairs: int, repeats: int, method: str
) -> list[str]:
    rng = settings.rng('scale')
    results = simulate(abilities(rng, policies), pairs, rng, repeats=repeats)
    rank(results.take(np.arange(10)))  # loads SciPy
    _, wall, cpu = timed(partial(fit, results, method))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return [f'{wall:.2f}', f'{cpu:.2f}', f'{peak:.0f}']


def _command(settings: Settings) -> None:
    rng = settings.rng('command')
    with saved(simulate(abilities(rng), 612, rng)) as simulated:
        path = real_pairs() or simulated
        rows = []
        for name, command in (
            (
                'colosseum rank, 612 pairs',
                [Path(sys.executable).with_name('colosseum'), 'rank', path],
            ),
            ('python -c "import pymc"', [sys.executable, '-c', 'import pymc']),
        ):
            start = partial(subprocess.run, command, check=True, capture_output=True)
            wall, cpu = np.median([timed(start)[1:] for _ in range(3)], axis=0)
            rows.append([name, f'{wall:.2f}', f'{cpu:.2f}'])
    show(['whole process', 'wall s', 'CPU s'], rows)


def _draws(settings: Settings) -> None:
    rows = []
    for policies in (8, 100):
        rng = settings.rng('draws')
        state = MatchState.from_results(simulate(abilities(rng, policies), 5699, rng))
        open_pairs = [draw_pair(state, state.policies, [], rng, 'uniform') for _ in range(124)]
        row = [str(policies)]
        for rule in RULES:
            draw = partial(draw_pair, state, state.policies, open_pairs, rng, rule)
            row.append(f'{1000 * np.median([timed(draw)[1] for _ in range(200)]):.2f}')
        rows.append(row)
    show(['policies, with 124 pairs open', *(f'{rule} ms' for rule in RULES)], rows)
