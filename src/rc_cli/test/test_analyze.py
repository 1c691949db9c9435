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
    assert 'Each method against' in output
    assert 'progress -1.00 0 of 3' in ' '.join(output.split())


def test_one_labs_file_gets_a_table_by_task_and_one_note_on_the_rest(tmp_path):
    rows = ['new@1f,cups,1', 'new@1f,cups,1', 'old@2e,cups,0', 'old@2e,cups,1', 'old@2e,once,0']
    (tmp_path / 'lab.csv').write_text('\n'.join(['policy,task,success', *rows]))
    (tmp_path / 'other.csv').write_text('policy,score\nnew,2\nold,1')
    output = ' '.join(
        analyze(tmp_path / 'lab.csv', '--against', tmp_path / 'other.csv').stdout.split()
    )
    assert 'cups new@1f 2 50% - 100% cups old@2e 2 50% - 50% Each method' in output
    assert 'dcr 1.00 1 of 1' in output
    assert 'Further tables would need the column difficulty; the column category;' in output
