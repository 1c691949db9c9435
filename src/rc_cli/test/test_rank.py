import json
import os
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from rc_cli.main import main
from rc_ranking import METHODS, write_csv
from rc_ranking.analysis.simulation import SimulatedArena
from rc_ranking.models.dcr import exact

ROWS = [
    'policy_a,policy_b,progress_a,progress_b,task',
    *['good,bad,0.8,0.2,x', 'bad,good,0,1,y'] * 20,
]
# The mean progress of all of RoboArena's rollouts, in the order of the policies' names.
REFERENCE = [0.0771, 0.3947, 0.4380, 0.4372, 0.4081, 0.3349, 0.4575]


@pytest.fixture
def file(tmp_path):
    (tmp_path / 'pairs.csv').write_text('\n'.join(ROWS))
    return tmp_path / 'pairs.csv'


def rank(*arguments):
    return CliRunner().invoke(main, ['rank', *map(str, arguments)])


def test_json_follows_the_contract(file):
    (board,) = json.loads(rank(file, '--json').stdout)['boards']
    assert (board['embodiment'], board['method'], board['pairs']) == (None, 'dcr-graded', 40)
    best = board['ratings'][0]
    assert (best['policy'], best['trials']) == ('good', 40)
    assert 1500 < best['low'] < best['rating'] < best['high']
    assert board['dcr']['method'] == 'dcr'


def test_the_table_shows_dcr_beside_the_rating_and_says_how_it_ranked(file):
    lines = rank(file).stdout.splitlines()
    assert lines[0] == 'Leaderboard: dcr-graded, 40 pairs'
    assert lines[4].split()[:2] == ['1', 'good']
    assert lines[4].endswith('(#1)')
    assert '- Ranked from progress and success.' in lines


def test_task_difficulty(file):
    (board,) = json.loads(rank(file, '--tasks', '--json').stdout)['boards']
    assert {task['task']: task['pairs'] for task in board['tasks']} == {'x': 20, 'y': 20}
    assert 'difficulty' in rank(file, '--tasks').stdout.splitlines()[-5]


@pytest.mark.parametrize(
    ('extra', 'options', 'message'),
    [
        ('\ngood,bad,x,0', [], "line 42: progress_a is 'x'"),
        ('', ['--exact', '--method', 'elo'], 'exact sampling needs dcr'),
        ('', ['--progress-term'], 'belongs to the method task-bt'),
        ('', ['--tasks', '--method', 'btd'], 'task difficulty needs dcr'),
    ],
)
def test_a_mistake_gets_one_message(file, extra, options, message):
    file.write_text('\n'.join(ROWS) + extra)
    result = rank(file, '--json', *options)
    assert (result.exit_code, result.stdout) == (1, '')
    assert message in result.stderr


def test_exact_sampling_reports_convergence_and_agrees_with_the_fast_fit(file, monkeypatch):
    pytest.importorskip('pymc', reason='the extra `exact` is not installed')
    monkeypatch.setattr(exact, 'DRAWS', 250)
    monkeypatch.setattr(exact, 'CHAINS', 2)
    rng = np.random.default_rng(0)
    sides = rng.permuted(np.tile(np.arange(4), (36, 1)), axis=1)
    sides[np.arange(4) > np.arange(36)[:, None] % 4] = -1  # trials of one to four sides
    arena = SimulatedArena(np.array([1.2, 0.4, -0.4, -1.2]), 36, rng, sites=2, harder=-1.5, sides=4)
    with file.open('w', newline='') as stream:
        write_csv(arena.run(sides), stream)
    (sampled,) = json.loads(rank(file, '--exact', '--json').stdout)['boards']
    (fast,) = json.loads(rank(file, '--json').stdout)['boards']
    for board in (sampled, sampled['dcr']):
        assert set(board['convergence']) == {'r_hat', 'effective_draws', 'divergences', 'converged'}
        assert board['convergence']['r_hat'] < 1.1
    expected = {row['policy']: row for row in fast['ratings']}
    for row in sampled['ratings']:
        other = expected[row['policy']]
        assert row['rating'] == pytest.approx(other['rating'], abs=20)
        assert row['high'] - row['low'] == pytest.approx(other['high'] - other['low'], rel=0.2)


@pytest.mark.parametrize('method', METHODS)
def test_roboarenas_real_pairs(method):
    path = Path(os.environ.get('ROBOARENA_PAIRS', ''))
    if not path.is_file():
        pytest.skip("ROBOARENA_PAIRS does not name RoboArena's pairs.csv")
    (board,) = json.loads(rank(path, '--method', method, '--json').stdout)['boards']
    assert (board['pairs'], board['ratings'][-1]['policy']) == (612, 'paligemma_binning_droid')
    ratings = [row['rating'] for row in sorted(board['ratings'], key=lambda row: row['policy'])]
    least = {'dcr-graded': 0.985, 'elo': 0.85}.get(method, 0.97)
    assert np.corrcoef(ratings, REFERENCE)[0, 1] >= least
