"""A small campaign on real processes, from the organiser's file to the table."""

import json
import subprocess

import pytest
import yaml

from harness.lab import COLOSSEUM, POLICIES
from rc_core.cards import load_card
from rc_msgs.msg import SideScore

OPERATOR = 'Night Shift'
# For each trial in turn, the conditions ticked; None is a stop for unsafe motion.
TICKS = [(1, 1, 1, 1), (0, 1, 0, 0), (1, 0, 1, 1), None]


def colosseum(*words):
    return subprocess.check_output([*COLOSSEUM, *map(str, words)], text=True)


def offer(operator, left):
    def due(state):
        return [(card.left, card.waiting) for card in state.cards] == [(left, '')]

    return operator.trial(due).cards[0]


def test_a_campaign_survives_a_restart_and_its_table_follows_from_the_ledger(lab, site):
    card = load_card('so101/cube_on_target').model_dump(mode='json')
    card |= {'name': 'swing', 'instruction': 'swing', 'timeout': 2}
    (lab.folder / 'swing.yaml').write_text(yaml.safe_dump(card))
    checkpoints = {f'{name}-tuned': name for name in POLICIES}
    campaign = {
        'name': 'small',
        'site': site.name,
        'trials': 2,
        'cards': {'swing.yaml': checkpoints},
    }
    (lab.folder / 'campaign.yaml').write_text(yaml.safe_dump(campaign))
    colosseum('campaign', 'start', lab.folder / 'campaign.yaml', lab.ledger)

    operator = site.operator
    for number, ticks in enumerate(TICKS):
        offered = offer(operator, left=len(TICKS) - number)
        operator.do('claim_card', version=offered.version, operator_name=OPERATOR, scripted=True)
        operator.start()
        if number == 1:
            site.program.kill()
            lab.arena.kill()
            lab.arena.start()
            site.program.start()
            operator.phase('preparing')
            operator.start()
        if ticks is None:
            operator.console.stop()
            operator.do('explain_stop', unsafe_motion=True)
        else:
            operator.phase('scoring')
            met = [bool(tick) for tick in ticks]
            operator.do('score', score=SideScore(side='A', conditions_met=met, success=all(met)))
        operator.submit('')
    offer(operator, left=0)

    trials = lab.query("""select policy, block, progress, success, timeout_steps
        from assignments join sides on assignment_id = id join scores using (assignment_id)
        order by assignments.seq""")
    assert [trial[1:] for trial in trials] == [
        (0, 1.0, 1, 60),
        (0, 0.25, 0, 60),
        (1, 0.75, 0, 60),
        (1, 0.0, 0, 60),
    ]
    ran = lab.episodes('swing')
    assert ran == [trials[index][0] for index in (0, 1, 1, 2, 3)]
    table = json.loads(colosseum('finetune', lab.ledger, '--json'))['tasks']
    assert len(table) == len(POLICIES)
    for row in table:
        first, second = (trial for trial in trials if trial[0] == checkpoints[row['policy']])
        assert (row['task'], row['trials']) == ('swing', 2)
        assert row['progress'] == pytest.approx((first[2] + second[2]) / 2)
        assert row['success'] == pytest.approx((first[3] + second[3]) / 2)

    pages = lab.folder / 'pages'
    colosseum('arena', 'publish', pages, lab.ledger, '--no-videos')
    assert json.loads((pages / 'api/fine-tune.json').read_text())['tasks'] == table
    downloaded = colosseum('finetune', pages / 'downloads/fine-tune.csv', '--json')
    assert json.loads(downloaded)['tasks'] == table
    (page,) = pages.glob('boards/*/all/scores.html')
    assert page.read_text().count('<polyline') >= len(POLICIES)

    ((pseudonym,),) = lab.query('select distinct operator from assignments')
    assert pseudonym.startswith('operator-')
    for path in lab.folder.glob('ledger.db*'):
        assert OPERATOR.encode() not in path.read_bytes()
