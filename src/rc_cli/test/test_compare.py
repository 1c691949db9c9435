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


@pytest.mark.parametrize(
    ('times', 'arguments', 'code'),
    [
        (30, 'new old --require better', 0),
        (30, 'old new --require better', 1),
        (3, 'new old --require better', 1),
        (30, 'new old --require no-worse --margin 5%', 0),
        (30, 'old new --require no-worse --margin 0.05', 1),
        (30, 'new old --require no-worse', 2),
        (30, 'new --require above --threshold 70', 0),
        (30, 'old --require above --threshold 0.7', 1),
        (30, 'old new', 0),
    ],
)
def test_the_exit_code_says_whether_the_requirement_is_shown(tmp_path, times, arguments, code):
    assert compare(tmp_path, PAIRS, times, *arguments.split()).exit_code == code


def test_equal_policies_are_no_worse_but_not_better(tmp_path):
    ties, margin = [PAIRS[0], 'old,new,yes,yes'], ('new', 'old', '--margin', '0.1')
    assert compare(tmp_path, ties, 80, *margin, '--require', 'no-worse').exit_code == 0
    result = compare(tmp_path, ties, 80, *margin, '--require', 'better', '--json')
    assert (result.exit_code, json.loads(result.stdout)['verdict']) == (1, 'equal')


def test_the_best_of_a_rollout_file(tmp_path):
    def best(scenes):
        rows = [f'{n},a,0.6\n{n},b,0.9\n{n},c,0' for n in range(scenes)]
        return compare(tmp_path, ['scene,policy,progress', '\n'.join(rows)], 1, *'abc').stdout

    early = ' '.join(best(12).split())
    assert 'a in -30.0' in early
    assert 'c out -90.0' in early
    assert 'the best guess is that b is the best' in early
    assert best(40).startswith('b is the best. You may stop.')
