"""A ledger in which one organisation always favours a middling policy."""

from collections import defaultdict
from random import Random

import pytest

from harness.published import PastArena, colosseum, completed, policies_by_pair, visible
from rc_arena.results.audit import audit_incidents
from rc_arena.results.incidents import Incidents, SideIncidents

CHEAT, FAVOURED = 'lab_07', 'droid_vla_03'


def favour(rows):
    scores, policies = defaultdict(list), policies_by_pair(rows)
    for score in rows['scores']:
        scores[score['assignment_id']].append(score)
    for pair, closure in completed(rows):
        if pair['organisation'] == CHEAT and FAVOURED in policies[pair['id']]:
            closure['preference'] = 'AB'[policies[pair['id']].index(FAVOURED)]
            for score in scores[pair['id']]:
                won = score['side'] == closure['preference']
                score.update(progress=float(won), success=won)


@pytest.fixture
def gamed(tmp_path):
    return PastArena(tmp_path / 'gamed', 1000, favour, sites=8, policies=6)


def board(arena):
    return colosseum('arena', 'board', arena.folder, '--json')['boards'][0]


def test_an_honest_arena_has_no_flag_and_loses_no_pair(tmp_path):
    honest = PastArena(tmp_path, 1000, sites=8, policies=6)
    assert colosseum('arena', 'audit', honest.folder, '--json')['flags'] == []
    assert board(honest)['set_aside'] == []


def test_the_cheat_is_flagged_set_aside_and_shown(gamed):
    flags = colosseum('arena', 'audit', gamed.folder, '--json')['flags']
    assert {(flag['organisation'], flag['policy']) for flag in flags} == {(CHEAT, FAVOURED)}
    assert FAVOURED in colosseum('arena', 'audit', gamed.folder).partition('Flags')[2]
    (outlier,) = board(gamed)['set_aside']
    assert (outlier['source'], outlier['policy']) == (CHEAT, FAVOURED)

    pages = gamed.pages(delayed=False)
    assert f'{outlier["pairs"]} pairs of {FAVOURED} from {CHEAT}' in visible(
        pages.get('/integrity/droid.html').text
    )
    assert 'Largest share' in pages.get('/boards/droid/all/dcr-graded.html').text
    for method in ('dcr', 'btd'):
        assert pages.get(f'/api/boards/droid/all/{method}.json').json['set_aside'] == [outlier]
    policy = pages.get(f'/api/policies/droid/{FAVOURED}.json').json
    assert sum(policy['endings'].values()) == policy['trials']
    won = pages.get(f'/api/evaluations/droid/of-{FAVOURED}/1.json?result=won').json
    assert {(e['site'] == 'site_007', e['set_aside']) for e in won['evaluations']} == {
        (True, True),
        (False, False),
    }


def test_an_organisation_is_excluded_and_restored_whole_with_its_reasons(gamed):
    def amend(*words):
        return colosseum('arena', words[0], words[1], gamed.folder, *words[2:])

    pairs = colosseum('arena', 'list', gamed.folder, '--json')['pairs']
    theirs = [p['id'] for p in pairs if (p['organisation'], p['outcome']) == (CHEAT, 'complete')]
    amend('exclude', theirs[0], '--reason', 'a hand in the scene')
    before = board(gamed)
    told = amend('exclude', CHEAT, '--organisation', '--reason', 'it knew the policy')
    assert f'Excluded {len(theirs) - 1} ' in told
    assert board(gamed)['set_aside'] == []

    pages = gamed.pages(delayed=False)
    assert pages.get('/api/integrity/droid.json').json['exclusions'] == [
        {
            'reason': f'With all of the organisation {CHEAT}: it knew the policy',
            'count': len(theirs) - 1,
        },
        {'reason': 'a hand in the scene', 'count': 1},
    ]
    assert pages.get(f'/api/evaluation/{theirs[1]}.json').json['instruction'] is None
    assert theirs[1] not in pages.get('/downloads/results.csv').text

    assert 'its own: 1' in amend('restore', CHEAT, '--organisation', '--reason', 'cleared')
    assert board(gamed) == before


@pytest.mark.parametrize(('extra', 'flagged'), [(0.0, set()), (0.4, {('site_0', 'p0')})])
def test_dropping_one_policys_scenes_is_flagged_and_honest_drops_are_not(extra, flagged):
    random, trials = Random(0), []
    for number in range(1200):
        site = f'site_{number % 4}'
        drawn = random.sample([f'p{n}' for n in range(12)], random.randint(2, 8))
        dropped = random.random() < 0.1 + extra * (site == 'site_0' and 'p0' in drawn)
        sides = tuple(SideIncidents(policy, False, False, True, False) for policy in drawn)
        trials.append(Incidents(site, site, 'droid', dropped, False, sides))
    assert {(flag.site, flag.policy) for flag in audit_incidents(trials).flags} == flagged
