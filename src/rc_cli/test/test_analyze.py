import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from rc_cli.main import main
from rc_ranking import write_csv
from rc_ranking.analysis.simulation import SimulatedArena, balanced_sides

pytestmark = pytest.mark.quick

PARTS = ('by_difficulty', 'by_category', 'agents', 'site_split', 'by_trials', 'rankings')


def analyze(*arguments):
    return CliRunner().invoke(main, ['analyze', '--repeats', '1', *map(str, arguments)])


@pytest.fixture(params=['pairs', 'scenes'])
def file(tmp_path, request):
    rng = np.random.default_rng(0)
    sides = balanced_sides(3, 40, rng)
    if request.param == 'scenes':
        sides = np.column_stack([sides, 3 - sides.sum(axis=1)])
    results = SimulatedArena(np.array([2, 0, -2]), 40, rng, sites=4, sides=sides.shape[1]).run(
        sides
    )
    with (tmp_path / 'results.csv').open('w', newline='') as stream:
        write_csv(replace(results, agent=1.0 * (results.policy.codes == 0)), stream)
    return tmp_path / 'results.csv'


def test_json_and_plots(file, tmp_path):
    pytest.importorskip('matplotlib', reason='plots need matplotlib')
    (board,) = json.loads(analyze(file, '--json', '--plots', tmp_path / 'out').stdout)['boards']
    assert all(board[part] for part in PARTS)
    assert [path.read_bytes()[1:4] for path in (tmp_path / 'out').iterdir()] == [b'PNG'] * 6


def test_tables_against_another_ranking(file, tmp_path):
    (tmp_path / 'other.csv').write_text('Policy;Score\npolicy_1;0,1\npolicy_2;0,2\npolicy_3;0,3')
    output = analyze(file, '--against', tmp_path / 'other.csv').stdout
    assert 'Not available' not in output
    assert output.splitlines()[-2].split()[:5] == ['progress', '-1.00', '0', 'of', '3']


def test_a_bare_file_says_what_each_table_needs(tmp_path):
    (tmp_path / 'bare.csv').write_text('policy_a,policy_b,preference\na,b,A')
    assert analyze(tmp_path / 'bare.csv').stdout.count('Not available: this needs') == 5
