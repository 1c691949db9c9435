import json

import pytest
from click.testing import CliRunner

from rc_cli.main import main

pytestmark = pytest.mark.quick

PAIRS = ['policy_a,policy_b,success_a,success_b', 'old,new,no,yes']
ROLLOUTS = ['policy,task,progress', 'old,stack,20%\nnew,stack,90%']


def compare(folder, lines, times, *arguments):
    (folder / 'trials.csv').write_text('\n'.join([lines[0], *[lines[1]] * times]))
    return CliRunner().invoke(main, ['compare', str(folder / 'trials.csv'), *arguments])


@pytest.mark.parametrize('lines', [PAIRS, ROLLOUTS])
@pytest.mark.parametrize(
    ('times', 'better', 'verdict'), [(3, None, 'No winner yet'), (30, 'new', 'new is better')]
)
def test_either_kind_of_file(tmp_path, lines, times, better, verdict):
    document = json.loads(compare(tmp_path, lines, times, 'old', 'NEW', '--json').stdout)
    assert (document['better'], document['trials'], document['kind']) == (better, times, 'real')
    assert compare(tmp_path, lines, times, 'old', 'new').stdout.startswith(verdict)


def test_an_unknown_policy_is_told_the_known_ones(tmp_path):
    result = compare(tmp_path, PAIRS, 1, 'old', 'newer')
    assert result.exit_code == 1
    assert "no policy 'newer' in these results, which have: new, old" in result.stderr
