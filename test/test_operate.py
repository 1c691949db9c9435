"""`colosseum site operate`, on a site and with policies that it did not start."""

import sqlite3
import subprocess
from contextlib import closing

import pytest
import yaml

from harness.lab import COLOSSEUM
from rc_arena.results.tracks import read_results


def operate(config, *flags):
    command = [*COLOSSEUM, 'site', 'operate', config, *flags]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert 'Traceback' not in ended.stderr
    return ended.returncode, ended.stderr


def test_it_runs_a_questions_tasks_until_the_question_is_answered(lab, site, tmp_path):
    site.operator.present = False
    tasks = tmp_path / 'tasks.txt'
    tasks.write_text('say done\n')
    question = ['quokka', '--threshold', '0.95', '--tasks', tasks, '--ledger', lab.ledger]
    site.operator.trial(lambda state: state.request.pairs)
    subprocess.run([*COLOSSEUM, 'question', 'ask', *question], check=True)
    site.operator.trial(lambda state: state.question.due.instruction == 'say done')
    status, said = operate(site.config)
    assert status == 0, said
    assert 'The question is answered' in said
    ran = lab.query("""select question is not null, state, policy, success
        from states join counted_scores on assignment_id = id join sides using (assignment_id, side)
        where instruction = 'say done'""")
    assert set(ran) == {(1, 'complete', 'quokka', 0)}
    assert len(ran) == site.operator.trial().question.trials


def test_it_runs_its_trials_and_leaves_a_persons_trial_alone(lab, site):
    site.operator.present = False
    status, said = operate(site.config, '--scenes', '2', '--timeout', '1')
    assert status == 0, said
    assert 'Trial 2 of 2 is in the ledger' in said
    with closing(sqlite3.connect(lab.ledger)) as ledger:
        trials = ledger.execute(
            'select state, scripted, timeout from states where question is null'
        ).fetchall()
    assert trials == [('complete', 1, 1)] * 2
    assert {scene.kind for scene in read_results(lab.ledger).scenes()} == {'simulated'}

    site.operator.claim('swing')
    status, said = operate(site.config, '--scenes', '1')
    assert status == 1
    assert 'an open trial that a person set' in said


@pytest.mark.parametrize(
    ('backend', 'why'), [('sim', 'the site is not running'), ('feetech', 'needs a person')]
)
def test_it_needs_a_simulated_site_that_runs(tmp_path, backend, why):
    config = {'name': 'absent', 'embodiment': 'so101', 'backend': backend, 'data': 'data'}
    if backend != 'sim':
        config['backend_options'] = {'port': str(tmp_path / 'no_port'), 'calibration': 'none.json'}
        config['cameras'] = {'top': {'topic': '/absent/top'}}
    (tmp_path / 'site.yaml').write_text(yaml.safe_dump(config))
    status, said = operate(tmp_path / 'site.yaml', '--scenes', '1', '--wait', '1')
    assert status == 1
    assert why in said
