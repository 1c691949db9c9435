import json
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from rc_arena.ledger.store import Ledger
from rc_arena.members.pool import PairRequest
from rc_arena.rating.refitter import Refitter


@pytest.fixture
def site(lab):
    """A site with an open pair."""
    lab.start().raw('subject')
    return lab.versus('subject')[0]


def test_demand_follows_the_policies_that_a_site_can_run(lab, refusal):
    real, simulated = lab.start().site(), lab.site('sim', simulated=True)
    demand = real.watch()
    none = next(demand)
    assert (none.pairs, none.shortage) == (0, 'offline')
    lab.raw('plain')
    lab.raw('plain')
    lab.raw('scripted', scripted=True)
    assert next(demand).shortage == 'ineligible'
    lab.raw('wrist', cameras=['front', 'wrist'])
    lab.raw('other', embodiment='droid')
    assert refusal(real.claim)[0] == 'FAILED_PRECONDITION'
    simulated.claim()
    assert set(simulated.policies()) == {'plain', 'scripted'}
    assert next(demand).left_out == (
        '1 policy is not drawn here, for want of the camera wrist. This site has the camera front.'
    )
    front = lab.raw('front', cameras=['front'])
    assert next(demand).pairs == 1
    real.claim()
    assert set(real.policies()) == {'plain', 'front'}
    pools = [json.loads(row['policies']) for row in lab.rows('select * from pools')]
    assert pools == [['plain', 'scripted'], ['front', 'plain']]
    assert lab.demand[-1][2:] == [
        PairRequest('so101', 'open', False, 3),
        PairRequest('so101', 'open', True, 6),
    ]
    front.close()
    assert next(demand).pairs == 0


def test_a_claim_is_idempotent_across_a_restart_and_a_lost_journal(lab, site, refusal):
    first = site.pair
    keys = {first.id, *first.tickets}
    assert len(keys) == 3
    assert all(re.fullmatch('[0-9a-f]{32}', key) for key in keys)
    limits = [{'name': 'elbow', 'upper': 1, 'max_step': 1, 'max_speed': 1, 'max_lead': 1}]
    limits[0]['max_acceleration'] = 2
    first.attempts.append(site.attempt('A', limits=limits, clamps={'speed': 3}, steps=12))
    first.scores.append(site.score('A', 0.5))
    assert site.claim(instruction='something easier') == first
    lab.arena.close()
    reborn = lab.start().site()
    assert reborn.stub.Resume(reborn.me) == reborn.claim() == first
    reborn.close_pair()
    assert refusal(reborn.stub.Resume, reborn.me)[0] == 'NOT_FOUND'


def test_claims_at_the_same_moment_draw_once(lab, site):
    other = lab.site('other')
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: other.claim().id, range(8)))) == 1
    assert len(lab.rows('select * from assignments')) == 2


def test_a_real_robot_does_not_inherit_a_simulated_pair(lab, refusal):
    lab.start().raw('one', scripted=True)
    lab.raw('two', scripted=True)
    simulated = lab.site(simulated=True)
    simulated.claim()
    real = lab.site()
    for code, text in (refusal(real.claim), refusal(real.stub.Resume, real.me)):
        assert code == 'INVALID_ARGUMENT'
        assert 'simulated so101' in text
    watch = real.watch()
    next(watch)
    real.pair = simulated.pair
    assert refusal(real.open('A').read)[0] == 'INVALID_ARGUMENT'


def test_a_second_journal_is_refused_while_the_first_is_connected(lab, site, refusal):
    watch, again = site.watch(), site.watch()
    assert next(watch) == next(again)
    watch.cancel()
    twin = lab.site()
    for call in (lambda: next(twin.watch()), lambda: twin.stub.Resume(twin.me), twin.claim):
        assert refusal(call)[0] == 'ALREADY_EXISTS'
    again.cancel()
    lab.until(lambda: lab.arena.status().sites == 0)
    assert twin.claim().id == site.pair.id


@pytest.mark.parametrize('finish', [False, True])
def test_a_draw_counts_open_pairs_and_results_that_no_fit_has_seen(lab, monkeypatch, finish):
    async def never_fit(_):
        pass

    monkeypatch.setattr(Refitter, 'run', never_fit)
    lab.start(matchmaking='paper')
    for name in 'abcdef':
        lab.raw(name)
    met = set()
    for number in range(15):
        site = lab.site(f'site{number}')
        site.claim()
        met.add(frozenset(site.policies()))
        if finish:
            site.complete()
    assert len(met) == 15


def test_either_policy_may_go_first(site):
    orders = set()
    for _ in range(40):
        orders.add(site.policies())
        if len(orders) == 2:
            break
        site.close_pair()
        site.claim()
    assert len(orders) == 2


def test_a_repeated_report_counts_once_even_after_the_closure(lab, site):
    repeats = []
    for side in 'AB':
        repeats.append({'attempt': site.attempt(side, detail='  spaced ')})
        repeats.append({'score': site.score(side, 0.3)})
    for report in repeats:
        site.report(**report)
    repeats.append({'closure': site.close_pair('complete', 'tie')})
    following = site.claim()
    for report in repeats:
        site.report(**report)
    tables = ('attempts', 'scores', 'closures')
    assert [len(lab.rows(f'select * from {table}')) for table in tables] == [2, 2, 1]
    assert site.stub.Resume(site.me) == following


def test_a_report_against_the_rules_is_refused(lab, site, refusal):
    conflict = 'FAILED_PRECONDITION'
    assert refusal(site.score, 'A', 0.5) == (conflict, 'side A has not finished')
    attempt = site.attempt('A', 'unsafe_motion')
    assert refusal(site.attempt, 'A')[0] == conflict
    assert refusal(site.attempt, 'B', id=attempt.id)[0] == conflict
    assert refusal(site.score, 'A', 0.5)[0] == conflict
    site.score('A', 0)
    assert refusal(site.close_pair, 'complete', 'A')[0] == conflict
    assert refusal(site.attempt, 'B', 'bored')[0] == 'INVALID_ARGUMENT'
    assert refusal(site.score, 'B', float('nan'))[0] == 'INVALID_ARGUMENT'
    site.close_pair('void')
    assert refusal(site.close_pair, 'abandoned')[0] == conflict
    assert refusal(site.attempt, 'B')[0] == conflict
    assert refusal(site.claim, difficulty=11)[0] == 'INVALID_ARGUMENT'
    site.pair.id = '0' * 32
    assert refusal(site.close_pair)[0] == 'NOT_FOUND'
    assert len(lab.rows('select * from scores')) == 1


def test_a_ledger_that_cannot_be_written_asks_for_the_report_again(site, monkeypatch, refusal):
    def full(*_):
        raise sqlite3.OperationalError('database or disk is full')

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, 'append', full)
        assert refusal(site.close_pair)[0] == 'UNAVAILABLE'
    assert site.stub.Resume(site.me) == site.pair
    site.close_pair()


def test_a_policy_keeps_its_marks_and_replicas_agree(lab, refusal):
    lab.start().raw('subject', scripted=True)
    for change in ({}, {'scripted': True, 'agent': True}, {'scripted': True, 'cameras': ['front']}):
        code, text = refusal(lab.raw, 'subject', **change)
        assert code == 'FAILED_PRECONDITION'
        assert 'subject' not in text
    assert 'letter case' in refusal(lab.raw, 'Subject', scripted=True)[1]
    for name in ('', '=cmd()', 'a\n', 'x' * 65):
        assert refusal(lab.raw, name)[0] == 'INVALID_ARGUMENT'


def test_the_ledger_only_grows(lab, site):
    site.open('A')
    lab.until(lambda: lab.arena.status().rollouts)
    site.complete()
    lab.record()
    with closing(sqlite3.connect(lab.ledger, isolation_level=None)) as db:
        tables = lab.rows(
            "select name from sqlite_master where type = 'table' and name not glob '_*'"
        )
        assert len(tables) > 10
        changes = ["replace into pools select 99, '', policies from pools"]
        for table in (row['name'] for row in tables):
            if not lab.rows(f'select * from {table}'):
                ones = ', '.join('1' * len(lab.rows(f'pragma table_info({table})')))
                db.execute(f'insert into {table} values ({ones})')
            changes += [
                f"update {table} set recorded_at = ''",
                f'delete from {table}',
                f'replace into {table} select * from {table}',
            ]
        for change in changes:
            with pytest.raises(sqlite3.IntegrityError, match='append-only'):
                db.execute(change)


def test_claims_and_reports_never_scan_a_table_that_grows_with_the_trials(lab, site, monkeypatch):
    statements, newest = [], Ledger.newest

    def start_tracing(ledger, table):
        ledger.db.conn.set_trace_callback(statements.append)
        return newest(ledger, table)

    monkeypatch.setattr(Ledger, 'newest', start_tracing)
    for _ in range(2):
        site.complete()
        site.claim()
    lab.arena.close()
    selects = {statement for statement in statements if statement.startswith('select')}
    assert len(selects) > 5
    small = ('campaigns', 'campaign_endings', 'checkpoints', 'questions')  # an organiser fills them
    for statement in selects:
        plan = [row['detail'] for row in lab.rows(f'explain query plan {statement}')]
        subqueries = {step.split()[1] for step in plan if step.startswith(('CO-', 'MATERIALIZE'))}
        scanned = {step.split()[1] for step in plan if step.startswith('SCAN')}
        assert scanned <= {*subqueries, *small, 'CONSTANT'}, (statement, plan)


def test_an_arenas_cap_binds_a_timeout_however_it_is_given(lab, refusal):
    site = lab.start(max_timeout=20, agent_calls=50).site()
    lab.raw('one')
    lab.raw('other')
    assert next(site.watch()).max_timeout == 20
    for timeout in ({'timeout': 21, 'timeout_steps': 630}, {'timeout_steps': 800}):
        assert '20 s at most' in refusal(site.claim, **timeout)[1]
    site.claim(timeout=20, timeout_steps=18_000)
    assert 'another timeout than 20 s' in refusal(lambda: site.open('A').read())[1]
    assert lab.rows('select agent_calls from assignments') == [{'agent_calls': 50}]


def test_a_team_is_told_which_camera_the_sites_lack(lab):
    watching = lab.start().site(cameras=['top']).watch()
    next(watching)
    assert lab.raw('act', cameras=['front']).greeting.accepted.notices == [
        'For want of the camera front, act is not drawn at the one so101 site that is online, '
        'which has the camera top.'
    ]
