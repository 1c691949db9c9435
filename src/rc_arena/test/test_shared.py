"""The rules of a shared arena: entry, own policies, dropped pairs, expiry, credits and restores."""

import shutil
import sqlite3
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta, timezone

import grpc
import pytest

from harness.wrong_clock import YEAR, WrongClock
from rc_arena.errors import ConflictError
from rc_arena.ledger import trials
from rc_arena.ledger.admissions import Stage, read_stages
from rc_arena.ledger.backups import back_up
from rc_arena.ledger.policies import register
from rc_arena.members.admission import set_stage
from rc_arena.members.site_pauses import set_paused
from rc_arena.records import Entry
from rc_arena.relay.session import RelaySession
from rc_arena.results.amendments import set_excluded
from rc_arena.results.audit import audit_ledger
from rc_arena.results.credits import read_balance, set_allowance
from rc_arena.results.status import read_status
from rc_arena.results.tracks import read_results
from rc_arena.settings import ArenaSettings
from rc_arena.web import building
from rc_arena.web.schedule import due_edition, publishing_clock
from rc_core.embodiment import load_embodiment
from rc_core.proto.v1 import policy_pb2, site_pb2

HOME = list(load_embodiment('so101').vector('home'))
AWAY = [position + 0.3 for position in HOME]
TEAMS = ('north', 'south', 'east', 'west')


class Shared:
    """Each team has a site of its name. Only that of the host, who has no policy, supervises."""

    def __init__(self, lab, **settings):
        self.lab = lab
        self.tokens = {team: lab.invite('policy', team) for team in TEAMS}
        self.sites = {
            name: lab.site(name, token=lab.invite('site', name, name, supervises=name == 'host'))
            for name in (*TEAMS, 'host')
        }
        self.host = self.sites['host']
        with lab.organising() as ledger:
            for team in TEAMS:
                set_stage(ledger, ('so101', f'{team}-1'), Stage.ADMITTED, 'a baseline')
        lab.start(**settings)
        self.policies = {team: lab.raw(f'{team}-1', self.tokens[team]) for team in TEAMS}

    def stage(self, label):
        with self.lab.organising() as ledger:
            return read_stages(ledger).get(('so101', label))

    def newcomer(self, label='north-2'):
        policy = self.lab.raw(label, self.tokens['north'])
        policy.begin()
        policy.answer(values=HOME)
        policy.answer(values=HOME)
        assert policy.read().HasField('end')
        policy.say(ended={})
        demand(self.host, lambda told: told.pairs == 10)
        self.new = policy
        return policy

    def run_newcomer(self, site, values=AWAY, **attempt):
        """Run its side through the relay, for one chunk or else a crash, and report that."""
        side = site.side_of('north-2')
        rollout = site.open(side)
        self.new.warm_up(values=HOME)
        rollout.ready().observe()
        if values:
            self.new.answer(values=values)
        else:
            self.new.read()
            self.new.say(failure={})
        assert rollout.hear() == ('chunk' if values else 'policy_fault')
        report = site.attempt(side, **{'id': rollout.id, 'steps': 5} | attempt)
        assert self.new.read().HasField('end')
        self.new.say(ended={})
        return report

    def supervise(self, values=AWAY, outcome='complete', **attempt):
        """Give the newcomer one supervised pair at the host."""
        host = claim_supervised(self.host)
        side = self.run_newcomer(host, values, **attempt).side
        host.attempt('B' if side == 'A' else 'A')
        for each in 'AB':
            host.score(each, 0.5)
        host.close_pair(outcome, 'tie' if outcome == 'complete' else '')


def claim_supervised(site):
    if not site.claim().supervised:
        site.complete()
        assert site.claim().supervised
    return site


def accepts(site):
    with suppress(grpc.RpcError):
        return demand(site, lambda _: True)


def demand(site, condition):
    stream = site.watch()
    try:
        return next(told for told in stream if condition(told))
    finally:
        stream.cancel()


def play(site):
    site.claim()
    site.complete()
    return site.policies()


@pytest.fixture
def shared(lab):
    return Shared(lab)


def test_no_organisation_evaluates_its_own_policy_or_takes_anothers_name(lab, shared, refusal):
    drawn = {policy for _ in range(20) for policy in play(shared.sites['north'])}
    assert drawn == {'south-1', 'east-1', 'west-1'}
    assert set(read_results(lab.ledger).organisation.names) == {'north'}
    code, words = refusal(lab.raw, 'NORTH-1', shared.tokens['south'], revision='2')
    assert (code, 'another organisation' in words) == ('PERMISSION_DENIED', True)


def test_a_new_policy_is_ranked_only_after_the_check_and_supervised_pairs(lab, shared):
    policy = shared.newcomer()
    assert 'new here' in policy.greeting.accepted.notices[0]
    assert demand(shared.sites['south'], lambda _: True).pairs == 3
    for _ in range(3):
        assert shared.stage('north-2') is Stage.CHECKED
        shared.supervise()
    assert shared.stage('north-2') is Stage.ADMITTED
    assert demand(shared.sites['south'], lambda _: True).pairs == 6
    play(shared.host)
    kinds = {kind: len(part) for _, kind, part in read_results(lab.ledger).by_board()}
    assert kinds == {'real': 3}


@pytest.mark.parametrize(
    ('values', 'words'),
    [([90.0] * 6, 'its units must be wrong'), ([0.0] * 7, 'not whole rows of 6')],
)
def test_a_policy_that_fails_the_format_check_is_refused(lab, shared, refusal, values, words):
    policy = lab.raw('north-2', shared.tokens['north'])
    policy.begin()
    policy.answer(values=values)
    code, told = refusal(list, policy.call)
    assert (code, words in told) == ('FAILED_PRECONDITION', True)
    assert shared.stage('north-2') is None


def test_unsafe_motion_under_supervision_holds_the_newcomer(shared):
    shared.newcomer()
    host = shared.host
    host.claim()
    host.attempt(host.side_of('north-2'), 'unsafe_motion')
    host.close_pair()
    assert shared.stage('north-2') is Stage.HELD
    assert demand(host, lambda _: True).pairs == 6


@pytest.mark.parametrize('ending', ['done', 'policy_fault', 'site_fault'])
def test_a_mark_under_supervision_holds_the_newcomer_on_its_last_pair(shared, ending):
    shared.newcomer()
    host = shared.host
    shared.supervise()
    shared.supervise()
    claim_supervised(host)
    side = host.side_of('north-2')
    first = host.attempt(side, ending, steps=5)
    if ending == 'site_fault':
        host.attempt(side, 'done', steps=5)
    host.mark(first)
    host.close_pair()
    assert shared.stage('north-2') is Stage.HELD


def test_a_run_that_may_yet_be_marked_admits_nobody(lab):
    token = lab.invite('site', 'host', 'annex', supervises=True)
    shared = Shared(lab, supervised_pairs=2)
    annex = lab.site('annex', token=token)
    shared.newcomer()
    annex.claim()
    run = shared.run_newcomer(annex)
    shared.supervise()
    assert shared.stage('north-2') is Stage.CHECKED
    annex.mark(run)
    annex.close_pair()
    assert shared.stage('north-2') is Stage.HELD


def annex_with_newcomer(lab, **settings):
    """Start an arena whose second supervising site has drawn the newcomer, and return both."""
    token = lab.invite('site', 'host', 'annex', supervises=True)
    shared = Shared(lab, **settings)
    annex = lab.site('annex', token=token)
    shared.newcomer()
    annex.claim()
    return shared, annex


def misbehave(site, how, policy='north-2'):
    attempt = site.attempt(site.side_of(policy), 'done' if how == 'mark' else how, steps=5)
    if how == 'mark':
        site.mark(attempt)


def assert_held(shared):
    assert shared.stage('north-2') is Stage.HELD
    assert demand(shared.host, lambda _: True).pairs == 6
    assert not shared.host.claim().supervised
    assert 'north-2' not in shared.host.policies()


@pytest.mark.parametrize('how', ['mark', 'unsafe_motion', 'collision'])
def test_an_unsafe_run_in_an_open_pair_bars_admission_and_shows_only_at_its_closure(lab, how):
    shared, annex = annex_with_newcomer(lab)
    before = lab.rows('select * from admissions')
    misbehave(annex, how)
    for _ in range(4):
        shared.supervise()
    assert lab.rows('select * from admissions') == before
    assert demand(shared.sites['south'], lambda _: True).pairs == 3
    annex.close_pair()
    assert_held(shared)


def test_a_mark_that_comes_after_other_pairs_have_admitted_the_policy_holds_it(lab):
    shared, annex = annex_with_newcomer(lab)
    for _ in range(3):
        shared.supervise()
    misbehave(annex, 'mark')
    assert shared.stage('north-2') is Stage.ADMITTED
    annex.close_pair()
    assert_held(shared)


def test_an_unsafe_opponent_is_not_held_and_does_not_bar_the_newcomer(lab):
    shared, annex = annex_with_newcomer(lab)
    (opponent,) = set(annex.policies()) - {'north-2'}
    misbehave(annex, 'mark', opponent)
    annex.close_pair()
    for _ in range(3):
        shared.supervise()
    assert shared.stage(opponent) is shared.stage('north-2') is Stage.ADMITTED


@pytest.mark.parametrize('how', ['mark', 'collision'])
@pytest.mark.parametrize('reported', ['before', 'after'])
def test_an_unsafe_run_in_a_pair_that_expires_holds_the_newcomer(lab, how, reported):
    shared, annex = annex_with_newcomer(lab)
    if reported == 'before':
        misbehave(annex, how)
    lab.arena.close()
    lab.start(expiry=0.2)
    demand(annex, lambda told: told.expired)
    if reported == 'after':
        assert shared.stage('north-2') is Stage.CHECKED
        misbehave(annex, how)
    assert shared.stage('north-2') is Stage.HELD
    assert 'held back' in lab.raw('north-2', shared.tokens['north']).greeting.accepted.notices[0]
    for team in TEAMS:
        lab.raw(f'{team}-1', shared.tokens[team])
    assert_held(shared)

    with lab.organising() as ledger:
        set_stage(ledger, ('so101', 'north-2'), Stage.ADMITTED, 'the table was at fault')
    annex.close_pair()
    assert shared.stage('north-2') is Stage.ADMITTED


def test_the_words_of_an_organisers_hold_do_not_stand_in_for_the_arenas(lab):
    shared, annex = annex_with_newcomer(lab)
    with lab.organising() as ledger:
        reason = f'it looks slow in the supervised pair {annex.pair.id[:12]}'
        set_stage(ledger, ('so101', 'north-2'), Stage.HELD, reason)
        set_stage(ledger, ('so101', 'north-2'), Stage.ADMITTED, 'it was the network')
    misbehave(annex, 'collision')
    annex.close_pair()
    assert shared.stage('north-2') is Stage.HELD


def test_a_newcomer_is_held_for_a_pair_that_expired_under_an_earlier_release(lab):
    shared, annex = annex_with_newcomer(lab)
    misbehave(annex, 'collision')
    with lab.organising() as ledger:
        ledger.append('expiries', {'assignment_id': annex.pair.id})
    play(shared.host)
    assert_held(shared)


def test_a_pair_that_a_replay_displaces_holds_its_unsafe_newcomer(lab, tmp_path):
    shared = Shared(lab)
    shared.newcomer()
    host, backup = shared.host, tmp_path / 'backup.db'
    host.claim()
    misbehave(host, 'mark')
    back_up(lab.ledger, backup)
    host.close_pair()
    host.claim()

    lab.arena.close()
    lab.ledger = backup
    lab.start()
    assert shared.stage('north-2') is Stage.CHECKED
    host.stub.Reinstate(site_pb2.SealedDraw(site='host', seal=host.pair.seal))
    assert 'held back' in lab.raw('north-2', shared.tokens['north']).greeting.accepted.notices[0]


@pytest.mark.parametrize('ending', ['policy_fault', 'site_fault', 'finished'])
def test_a_newcomer_that_keeps_crashing_is_held_whatever_the_site_reports(shared, ending):
    shared.newcomer()
    for _ in range(3):
        assert shared.stage('north-2') is Stage.CHECKED
        shared.run_newcomer(claim_supervised(shared.host), values=None, ending=ending)
        shared.host.close_pair()
    assert_held(shared)


def test_a_newcomer_that_never_moves_is_held(shared):
    shared.newcomer()
    for _ in range(3):
        shared.supervise(values=HOME)
    assert_held(shared)


def test_a_newcomer_that_its_site_never_asks_is_not_held(shared):
    policy = shared.newcomer()
    for _ in range(3):
        host = claim_supervised(shared.host)
        rollout = host.open(host.side_of('north-2'))
        policy.warm_up(values=HOME)
        rollout.ready()
        host.complete()
        assert policy.read().HasField('end')
        policy.say(ended={})
    assert shared.stage('north-2') is Stage.CHECKED


@pytest.mark.parametrize('flaw', [{'steps': 0}, {'outcome': 'abandoned'}, 'unrelayed'])
def test_only_completed_runs_with_real_motion_admit(shared, flaw):
    shared.newcomer()
    for _ in range(3):
        if flaw == 'unrelayed':
            host = claim_supervised(shared.host)
            for side in 'AB':
                host.attempt(side, steps=50)
                host.score(side, 1)
            host.close_pair('complete', 'tie')
        else:
            shared.supervise(**flaw)
    assert shared.stage('north-2') is Stage.CHECKED


def test_newcomers_get_every_other_trial_of_a_supervising_site(shared):
    shared.newcomer()
    drawn = [('north-2' in play(shared.host), shared.host.pair.supervised) for _ in range(6)]
    assert drawn == [(True, True), (False, False)] * 3


def test_a_side_that_is_opened_as_another_robot_is_a_drop_by_its_site(lab, shared, refusal):
    five_joints = type(lab.real_robot).FromString(lab.real_robot.SerializeToString())
    del five_joints.joints[2]
    host, drawn = shared.host, set()
    for _ in range(8):
        host.claim()
        drawn.add(frozenset(host.policies()))
        assert 'so101 has the joints' in refusal(host.open('B', robot=five_joints).read)[1]
        host.close_pair('abandoned')
    assert len(drawn) == 1
    assert 'dropped 8 of its last 8' in refusal(host.claim)[1]
    assert {row['ending'] for row in lab.rows('select * from rollouts')} == {'site_fault'}


def test_one_teams_slow_loading_does_not_slow_the_others(lab, shared):
    with lab.organising() as ledger:
        set_stage(ledger, ('so101', 'north-slow'), Stage.ADMITTED, 'a baseline')
    assert demand(shared.host, lambda _: True).load_late
    slow = lab.raw('north-slow', shared.tokens['north'], load_seconds=600)
    assert 'takes 600 s to load' in slow.greeting.accepted.notices[-1]
    assert not demand(shared.host, lambda told: told.pairs == 10).load_late
    for _ in range(10):
        play(shared.host)
    assert {row['load_wait'] for row in lab.rows('select * from assignments')} == {0}


def test_a_dropped_or_struck_scene_is_drawn_again_from_its_first_sides_on(shared):
    host = shared.host
    host.claim(most_sides=3)
    drawn = host.policies()
    for side in 'ABC':
        host.attempt(side)
        host.score(side, 0)
    host.close_pair('complete', 'tie')
    assert not host.report(strike={'assignment_id': host.pair.id, 'reason': 'too dark'}).too_late
    assert read_status(shared.lab.ledger)['policies'] == []
    host.claim(most_sides=8)
    assert set(again := host.policies()) == set(drawn)
    host.close_pair('abandoned')
    host.claim(most_sides=2)
    assert set(host.policies()) == set(again[:2])


def test_a_site_that_keeps_losing_scenes_is_paused_and_their_sides_count(lab, shared, refusal):
    host = shared.host
    for _ in range(8):
        assert len(host.claim(most_sides=4).tickets) > 2
        for side in 'AB':
            host.attempt(side)
            host.score(side, 0.5)
        host.close_pair('complete')
    assert 'dropped 8 of its last 8' in refusal(host.claim)[1]
    assert read_results(lab.ledger).trials().sum() == 16


def test_a_newcomer_is_held_even_if_its_unsafe_is_taken_back(shared):
    shared.newcomer()
    host = shared.host
    assert len(host.claim(most_sides=8).tickets) == 2
    attempt = shared.run_newcomer(host)
    host.mark(attempt)
    host.retract(attempt, 'unsafe')
    host.attempt('B' if attempt.side == 'A' else 'A')
    for side in 'AB':
        host.score(side, 1)
    host.close_pair('complete', 'tie')
    assert shared.stage('north-2') is Stage.HELD


def public(lab):
    """Count the pairs that the pages would show."""
    cutoff = due_edition(ArenaSettings(ledger=lab.ledger)).cutoff
    return len(read_results(lab.ledger, cutoff))


@pytest.mark.parametrize('error', [YEAR, -YEAR], ids=['ahead', 'behind'])
@pytest.mark.parametrize('during', ['draw', 'closure', 'both'])
def test_a_wrong_clock_does_no_lasting_harm(lab, monkeypatch, tmp_path, error, during):
    clock = WrongClock(monkeypatch)
    host = Shared(lab, claims_an_hour=1).host
    clock.error = timedelta() if during == 'closure' else error
    host.claim()
    clock.error = timedelta() if during == 'draw' else error
    host.complete()
    clock.error = timedelta()
    assert public(lab) == 0

    clock.passes(hours=2)
    play(host)
    clock.passes(hours=21)
    assert public(lab) == 0
    clock.passes(hours=28)
    assert public(lab) == 2
    settings = ArenaSettings(ledger=lab.ledger, method='btd')
    monkeypatch.setattr(building, '_METHODS', ())
    building.build_snapshot(settings, due_edition(settings).cutoff, tmp_path / 'pages')


@pytest.mark.parametrize('error', [YEAR, -YEAR], ids=['ahead', 'behind'])
def test_an_arenas_last_result_is_published_though_its_clock_was_wrong(lab, monkeypatch, error):
    clock = WrongClock(monkeypatch)
    host = Shared(lab).host
    clock.error = error
    play(host)
    lab.arena.close()
    clock.error = timedelta()
    readings = len(lab.rows('select * from clock_readings'))
    lab.start().until(lambda: len(lab.rows('select * from clock_readings')) > readings)
    assert public(lab) == 0
    clock.passes(hours=49)
    assert public(lab) == 1


def test_the_pages_believe_a_jump_forward_only_once_their_delay_has_passed(lab, monkeypatch):
    clock = WrongClock(monkeypatch)
    play(Shared(lab).host)
    pages = publishing_clock(ArenaSettings(ledger=lab.ledger))
    clock.error = YEAR
    clock.passes(hours=23)
    assert abs(pages.now() - clock.true_date()) < timedelta(hours=1)
    clock.passes(hours=2)
    assert pages.now() > clock.true_date() + YEAR / 2
    clock.error = timedelta()
    assert pages.now() <= clock.true_date()


@pytest.mark.parametrize('started', ['before', 'after'])
def test_a_clock_that_was_once_ahead_lets_no_smaller_jump_through(lab, monkeypatch, started):
    clock, settings = WrongClock(monkeypatch), ArenaSettings(ledger=lab.ledger)
    lab.invite('policy', 'north')
    clock.error = YEAR
    with lab.organising() as ledger:
        trials.add_clock_reading(ledger)
    clock.error = YEAR if started == 'before' else timedelta()
    pages = publishing_clock(settings)
    clock.error = timedelta()
    pages.now()
    clock.error = timedelta(days=3)
    assert pages.now() < clock.true_date() + timedelta(hours=1)

    clock.error = timedelta()
    with lab.organising() as ledger:
        for _ in range(2):
            trials.add_clock_reading(ledger)
    pages = publishing_clock(settings)
    clock.error = 2 * YEAR
    assert pages.now() < clock.true_date() + timedelta(hours=1)


def test_a_clock_that_starts_behind_is_believed_once_it_is_put_right(lab, monkeypatch):
    clock = WrongClock(monkeypatch)
    lab.invite('policy', 'north')
    clock.passes(days=30)
    with lab.organising() as ledger:
        for clock.error in (timedelta(), -YEAR):
            trials.add_clock_reading(ledger)
    pages = publishing_clock(ArenaSettings(ledger=lab.ledger))
    clock.error = timedelta()
    assert abs(pages.now() - clock.true_date()) < timedelta(hours=1)


@pytest.mark.parametrize('write', ['add_expiry', 'add_clock_reading'])
def test_a_background_write_that_fails_shows_in_the_status(lab, monkeypatch, write):
    def fail(*_):
        raise sqlite3.OperationalError

    with monkeypatch.context() as patch:
        patch.setattr(trials, write, fail)
        host = Shared(lab, expiry=0.2).host
        host.claim()
        (failure,) = lab.until(lambda: lab.arena.status().task_failures)
    assert 'OperationalError' in failure
    lab.until(lambda: lab.rows('select * from expiries, clock_readings'))


def test_an_allowance_from_under_a_clock_that_was_behind_pays_no_year_of_arrears(lab, monkeypatch):
    clock = WrongClock(monkeypatch)
    lab.invite('policy', 'north')
    with lab.organising() as ledger:
        clock.error = -YEAR
        set_allowance(ledger, 'north', 20, 'it has no robot')
        clock.error = timedelta()
        assert read_balance(ledger, 'north').left == 20


def test_a_dropped_pair_comes_again_and_a_site_that_keeps_dropping_is_paused(lab, shared, refusal):
    host, drawn = shared.host, set()
    for outcome in ['void', 'abandoned'] * 4:
        host.claim()
        drawn.add(frozenset(host.policies()))
        host.close_pair(outcome)
    assert len(drawn) == 1
    assert 'dropped 8 of its last 8' in refusal(host.claim)[1]
    assert 'paused' in demand(host, lambda _: True).waiting
    play(shared.sites['north'])
    with lab.organising() as ledger:
        assert read_balance(ledger, 'host').left == 0
        set_paused(ledger, 'host', False, 'its camera is mended')
    demand(host, lambda told: told.pairs)
    host.claim()
    host.close_pair()
    host.claim()


def test_scripted_pairs_neither_pay_for_a_dropped_one_nor_put_a_pause_off(lab, shared, refusal):
    host, drawn = shared.host, set()
    for _ in range(8):
        for _ in range(2):
            host.claim(scripted=True)
            host.complete()
        host.claim()
        drawn.add(frozenset(host.policies()))
        host.close_pair()
    assert len(drawn) == 1
    assert 'dropped 8 of its last 8' in refusal(host.claim)[1]


def test_a_dropped_pair_is_not_named_until_it_has_been_run_again(lab, shared):
    def voids():
        return sum(policy['void'] for policy in read_status(lab.ledger)['policies'])

    shared.host.claim()
    shared.host.close_pair()
    shared.host.claim()
    assert voids() == 0
    shared.host.complete()
    assert voids() == 2


def test_an_expired_pair_does_not_count_once_the_pages_have_named_its_policies(lab):
    host = Shared(lab, expiry=0.2, pages_delay_hours=0).host
    late = host.claim()
    demand(host, lambda told: told.expired)
    play(host)
    host.pair = late
    host.complete()
    assert [row['assignment_id'] for row in lab.rows('select * from amendments')] == [late.id]
    assert len(read_results(lab.ledger)) == 1


def test_a_name_has_one_spelling_on_every_robot(lab, shared):
    with lab.organising() as ledger, pytest.raises(ConflictError, match='letter case'):
        register(ledger, Entry(name='North-1', embodiment='droid', organisation='north'))


def test_a_pair_that_the_arena_could_not_serve_is_not_held_against_the_site(lab):
    shared = Shared(lab, load_deadline=0.01)
    for number in range(8):
        shared.host.claim()
        assert shared.host.open('A').hear() == 'arena_fault'
        lab.until(lambda n=number: len(lab.rows('select * from rollouts')) > n)
        shared.host.close_pair()
        for team in TEAMS:
            lab.raw(f'{team}-1', shared.tokens[team])
    assert lab.rows('select * from pauses') == []


def test_the_arenas_errors_free_a_site_from_few_redraws_and_never_wedge_it(
    lab, shared, monkeypatch
):
    monkeypatch.setattr(RelaySession, '_get_ready', None)
    host = shared.host
    for _ in range(12):
        host.claim()
        assert host.open('A').hear() == 'arena_fault'
        host.close_pair()
    again = [row['matchmaking'] == 'again' for row in lab.rows('select * from assignments')]
    assert again == [False] * 3 + [True] * 8 + [False]
    with lab.organising() as ledger:
        (rates,) = audit_ledger(ledger).sites
    assert (rates.dropped, rates.unserved) == (0, 12)


def expire(shared):
    """Claim a pair at the host, let it expire, and restart with an expiry that does not come."""
    lab, pair = shared.lab, shared.host.claim()
    lab.arena.close()
    with lab.organising() as ledger:
        ledger.append('expiries', {'assignment_id': pair.id})
    lab.start(pages_delay_hours=0)
    for team in TEAMS:
        lab.raw(f'{team}-1', shared.tokens[team])
    return pair


@pytest.mark.parametrize('outcome', ['complete', 'abandoned'])
def test_a_late_pair_is_not_named_while_its_redraw_is_open(lab, shared, outcome):
    host = shared.host
    host.claim()
    host.close_pair()
    late = expire(shared)
    host.claim()
    host.close_pair()
    redraw = host.claim()
    host.pair = late
    host.complete()
    assert lab.rows('select * from named_sides') == []
    host.pair = redraw
    host.complete() if outcome == 'complete' else host.close_pair(outcome)
    host.claim()
    assert lab.rows('select * from assignments')[-1]['matchmaking'] != 'again'
    assert lab.rows('select * from named_sides where assignment_id = ?', late.id)


def test_an_expired_redraw_does_not_count_once_the_pages_have_named_the_late_pair(lab, shared):
    host, late, redraw = shared.host, expire(shared), expire(shared)
    for host.pair in (late, redraw):
        host.complete()
        lab.until(lambda: len(read_results(lab.ledger, datetime.now(timezone.utc))))
    excluded = [row['assignment_id'] for row in lab.rows('select * from amendments')]
    assert excluded == [redraw.id]


def test_a_policy_that_has_seen_the_task_and_stays_away_loses(lab):
    shared = Shared(lab, offline_wait=0.01)
    host = shared.host
    host.claim()
    for label in host.policies():
        shared.policies[label.removesuffix('-1')].close()
    lab.until(lambda: lab.arena.status().policies == 2)
    host.attempt('A', 'outside_stop', calls=5)
    assert host.open('A').hear() == 'policy_fault'
    assert host.open('B').hear() == 'arena_fault'


def test_a_stale_assignment_expires_and_its_scores_still_count_however_late(lab, refusal):
    host = Shared(lab, expiry=0.2).host
    host.claim()
    assert demand(host, lambda told: told.expired).expired == host.pair.id
    assert refusal(host.open('A').read)[0] == 'NOT_FOUND'
    assert read_status(lab.ledger)['sites'][0]['expired'] == 1
    host.complete()
    (counts,) = read_status(lab.ledger)['sites']
    assert (counts['expired'], counts['completed'], len(read_results(lab.ledger))) == (0, 1, 1)
    assert not demand(host, lambda _: True).expired


def test_policies_whose_slots_are_spoken_for_are_passed_over(lab, shared):
    other = lab.site('other', token=lab.invite('site', 'other', 'other'))
    lab.until(lambda: accepts(other))
    for _ in range(12):
        play(shared.host)
    for _ in range(12):
        shared.host.claim()
        other.claim()
        assert set(other.policies()).isdisjoint(shared.host.policies())
        other.complete()
        shared.host.complete()


def test_a_site_may_draw_only_so_fast(lab, refusal):
    host = Shared(lab, claims_an_hour=2).host
    play(host)
    play(host)
    assert refusal(host.claim)[1] == 'a site may draw 2 trials an hour'


def test_credits_are_earned_by_evaluating_and_spent_on_ones_own_policy(lab, shared, refusal):
    north = lab.team(shared.tokens['north'])

    def order(count, policy='north-1'):
        return north.Spend(policy_pb2.Order(embodiment='so101', policy=policy, comparisons=count))

    for _ in range(4):
        play(shared.sites['north'])
    set_excluded(lab.ledger, shared.sites['north'].pair.id, True, 'a test')
    assert refusal(order, 4)[1] == 'that takes 4 credits, and you have 3'
    assert refusal(order, 1, 'south-1')[0] == 'NOT_FOUND'
    balance = order(3)
    assert (balance.earned, balance.spent, balance.outstanding[0].comparisons) == (3, 3, 3)
    while north.Credits(policy_pb2.CreditsRequest()).outstanding:
        play(shared.host)
    paid = lab.rows(
        'select policy from assignments join sides on assignment_id = id where ordered_for not null'
    )
    assert len(paid) == 6
    assert paid.count({'policy': 'north-1'}) == 3


def test_an_allowance_is_paid_each_week(lab):
    lab.invite('policy', 'north')
    with lab.organising() as ledger:
        set_allowance(ledger, 'north', 20, 'it has no robot')
        later = datetime.now(timezone.utc) + timedelta(days=15)
        assert read_balance(ledger, 'north').left == 20
        assert read_balance(ledger, 'north', later).left == 60
        set_allowance(ledger, 'north', 0, 'it has one now')
        assert read_balance(ledger, 'north', later).left == 20


def test_a_single_lab_has_no_credits(lab, refusal):
    told = refusal(lab.start().team(None).Credits, policy_pb2.CreditsRequest())
    assert told == ('FAILED_PRECONDITION', "a single lab's arena has no credits")


def test_a_past_board_is_recomputed_without_later_results_and_exclusions(lab, shared):
    play(shared.host)
    first = shared.host.pair.id
    then = datetime.fromisoformat(lab.rows('select * from closures')[0]['recorded_at'])
    lab.until(lambda: datetime.now(timezone.utc) > then + timedelta(milliseconds=2))
    play(shared.host)
    play(shared.host)
    set_excluded(lab.ledger, first, True, 'a test')
    assert len(read_results(lab.ledger)) == 2
    assert len(read_results(lab.ledger, then)) == 1
    assert len(read_results(lab.ledger, then - timedelta(days=1))) == 0


def test_a_seal_tells_nothing_and_gives_an_old_ledger_its_draw_back(lab, tmp_path, refusal):
    tokens = {name: lab.invite('site', name, name) for name in ('host', 'other')}
    team = lab.invite('policy', 'north')
    labels = ['a', 'b', 'a-policy-with-a-far-longer-name']
    with lab.organising() as ledger:
        for label in labels:
            set_stage(ledger, ('so101', label), Stage.ADMITTED, 'a baseline')
    shutil.copy(lab.ledger, tmp_path / 'backup.db')
    lab.start(matchmaking='uniform')
    for label in labels:
        lab.raw(label, team)
    host, other = (lab.site(name, token=token) for name, token in tokens.items())
    lengths = Counter(len(host.pair.seal) for _ in range(12) if play(host))
    assert len(lengths) == 1
    drawn = host.policies()

    lab.arena.close()
    lab.ledger = tmp_path / 'backup.db'
    lab.start()
    assert host.lacking({host.pair.id: 5}) == {host.pair.id: 5}
    stolen = site_pb2.SealedDraw(site='other', seal=host.pair.seal)
    assert refusal(other.stub.Reinstate, stolen)[0] == 'PERMISSION_DENIED'
    forged = site_pb2.SealedDraw(site='host', seal='AAAA' + host.pair.seal)
    assert refusal(host.stub.Reinstate, forged)[0] == 'NOT_FOUND'
    for _ in range(2):
        host.stub.Reinstate(site_pb2.SealedDraw(site='host', seal=host.pair.seal))
    host.complete()
    assert host.policies() == drawn
    assert not host.lacking({host.pair.id: 5})
    assert len(read_results(lab.ledger)) == 1
