import json

import pytest
from click.testing import CliRunner

from rc_cli.main import main

pytestmark = pytest.mark.quick


def plan(*arguments):
    return CliRunner().invoke(main, ['plan', '--runs', '4', *map(str, arguments)])


def test_the_answer_lies_on_the_curve():
    found = json.loads(plan('--policies', 3, '--spread', 400, '--json').stdout)
    reached = next(point['pairs'] for point in found['curve'] if point['mean'] >= 0.9)
    assert reached / 1.7 <= found['pairs'] <= reached


def test_a_target_out_of_reach_is_said_to_be():
    output = plan('--spread', 1, '--most-pairs', 20, '--method', 'btd', '--rule', 'uniform').stdout
    assert output.startswith('More than 20 pairs')


def test_a_file_sets_the_policies_and_several_boards_need_a_choice(tmp_path):
    rows = [
        'policy_a,policy_b,progress_a,progress_b,embodiment',
        *['a,b,1,0,g1', 'c,d,0,1,yam'] * 9,
    ]
    (tmp_path / 'pairs.csv').write_text('\n'.join(rows))
    assert 'g1, yam' in plan(tmp_path / 'pairs.csv').stderr
    found = json.loads(plan(tmp_path / 'pairs.csv', '--embodiment', 'G1', '--json').stdout)
    assert found['policies'] == 2
    assert found['pairs'] < 30


def test_a_file_of_preferences_is_planned_as_it_is_ranked(tmp_path):
    (tmp_path / 'pairs.csv').write_text('policy_a,policy_b,preference\nx,y,A\ny,z,tie')
    # Where the notes wrap depends on the length of the file's path.
    output = ' '.join(plan(tmp_path / 'pairs.csv', '--most-pairs', 20).stdout.split())
    assert 'ranked by btd' in output
    assert 'no progress or success' in output


def test_a_file_and_a_number_of_policies_are_refused_together(tmp_path):
    (tmp_path / 'pairs.csv').write_text('policy_a,policy_b,preference\nx,y,A')
    assert 'leave out --policies' in plan(tmp_path / 'pairs.csv', '--policies', 20).stderr


def test_success_rates_plan_for_a_verdict():
    def verdict(arguments):
        return CliRunner().invoke(main, ['plan', '--json', '--success', *arguments.split()])

    def trials(arguments):
        return json.loads(verdict(arguments).stdout)['trials']

    assert 30 < trials('0.9 0.5') == trials('90 50%') < trials('0.9 0.5 --unpaired') < 50
    assert trials('1 1 --require no-worse --margin 0.1') < 70
    assert 'give a --margin' in verdict('0.5 0.5').stderr
    assert 'takes only --margin' in verdict('0.9 0.5 --policies 5').stderr


def test_a_plan_for_two_policies_does_not_pass_for_a_verdict():
    assert 'is not a verdict' in plan('--policies', 2, '--spread', 400).stdout
