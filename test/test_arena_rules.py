"""Random mixes of all that can befall a shared arena, with its rules checked after each step.

For a longer search, set ARENA_RULES_SEED and ARENA_RULES_RUNS.
"""

import logging
import os
import random
import tempfile
from collections import defaultdict
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from hypothesis.strategies import sampled_from

from harness.played_arena import JPEG, ROBOT, SO101, PlayedArena, PlayedSite, until
from harness.wrong_clock import YEAR, WrongClock
from rc_arena.campaigns.admin import CampaignFile, end_campaign, start_campaign
from rc_arena.ledger import writer
from rc_arena.ledger.backups import back_up
from rc_arena.ledger.ended import read_ended
from rc_arena.ledger.restore import put_back
from rc_arena.ledger.slips import read_slips
from rc_arena.ledger.store import snapshot, writing
from rc_arena.results.amendments import set_all_excluded, set_excluded
from rc_arena.results.audit import audit_ledger
from rc_arena.results.status import read_transcript
from rc_arena.results.tracks import closed_card_trials, results_in, results_to_compare
from rc_arena.settings import ArenaSettings
from rc_arena.trials import assignments, draws
from rc_arena.web import building
from rc_arena.web.schedule import due_edition, publishing_clock
from rc_core.cards import load_card
from rc_core.errors import UserError
from rc_core.proto.v1 import robot_pb2
from rc_core.records import MAX_RERUNS, Outcome, PreferenceChange, Slip, Strike, Task
from rc_core.wire import encode_frame, warm_up_frame

SEED = int(os.environ.get('ARENA_RULES_SEED', 7))
RUNS = int(os.environ.get('ARENA_RULES_RUNS', 4))
STEPS = 40

CARD_NAME = 'so101/cube_on_target'
CARD = load_card(CARD_NAME)
HASH = 'ab' * 32
CHECKPOINTS = {'pi': 'pi-cube', 'act': 'act-cube'}
FIVE_JOINTS = robot_pb2.Robot.FromString(ROBOT.SerializeToString())
del FIVE_JOINTS.joints[2]
SMALL_JPEG = encode_frame(warm_up_frame(8, 8))

SITES = sampled_from(['main', 'annex'])
FAULTS = sampled_from([None, None, 'crashes', 'fails at begin'])
# A report is sent at once, waits in the outbox, or waits there until its trial has expired.
DELIVERIES = sampled_from(['prompt', 'prompt', 'waits', 'expires'])
LIES = ['success', 'reruns', 'hidden reruns', 'wrong robot', 'wrong image', 'drop']
MISHAPS = ['lost', 'early finish', 'wrong unsafe', 'bad scene', 'struck', 'wrong preference']
# Which of the trials so far, counted back from the newest.
PLACES = sampled_from(range(4))


class ArenaRules(RuleBasedStateMachine):
    """Keeps its own account of what must count, and holds the arena to it."""

    def __init__(self, folder, patch):
        super().__init__()
        self.folder, self.clock = Path(tempfile.mkdtemp(dir=folder)), WrongClock(patch)
        patch.setattr(draws.secrets, 'SystemRandom', lambda: random.Random(0))
        self.settings = ArenaSettings(
            ledger=self.folder / 'ledger.db',
            listen='127.0.0.1:0',
            matchmaking='uniform',
            method='btd',
            claims_an_hour=4,
            expiry=30 * 86400,
        )
        organisations = {'main': 'north', 'annex': 'north', 'liar': 'south', 'honest': 'west'}
        self.sites = {name: PlayedSite(name, owner) for name, owner in organisations.items()}
        self.played = PlayedArena(self.settings, self.sites.values(), {'main', 'honest'})
        with writing(self.settings.ledger) as ledger:
            ledger.append('cards', {'version': CARD.version, 'card': CARD.model_dump_json()})
            sizes = {'episodes': 100, 'frames': 1, 'bytes': 1}
            ledger.append('demonstrations', {'card_version': CARD.version, 'hash': HASH, **sizes})
        for name in ('alpha', 'bravo', 'charlie'):
            self.played.add_policy(name, admitted=True)
        for name in CHECKPOINTS.values():
            self.played.add_policy(name, admitted=True, tuned_on=HASH)
        self.played.start()
        self.pages_clock = publishing_clock(self.settings)

        self.trials = []
        self.policies = {}  # by trial and side
        self.due = {}  # by completed trial: whether each finished side must count as a success
        self.reruns = set()  # by trial and side: those that were run again after a slip
        self.slips = {}  # by trial: the kind
        self.in_time = {}  # by delivered trial: its site had drawn no other by then
        self.submitted_at = {}  # by the true date
        self.excluded = defaultdict(set)  # the scopes, by trial
        self.campaigns = []
        self.backup = self._back_up()

    def teardown(self):
        self.played.stop()

    @rule(name=SITES, fault=FAULTS, delivery=DELIVERIES)
    def pair(self, name, fault, delivery):
        if trial := self._claim(self.sites[name], self._new_task()):
            self._run(trial, fault)
            self._send(trial, delivery)

    @rule(name=SITES, mishap=sampled_from([None, *MISHAPS]), delivery=DELIVERIES)
    def scene(self, name, mishap, delivery):
        if trial := self._claim(self.sites[name], self._new_task(), most_sides=4):
            self._run(trial, fault=None, mishap=None if trial.message.supervised else mishap)
            self._send(trial, delivery)

    @rule(
        deliveries=sampled_from([['prompt'], ['waits'], ['expires', 'prompt', 'prompt']]),
        most_sides=sampled_from([1, 2]),
    )
    def card_trials(self, deliveries, most_sides):
        site = self.sites['annex']
        if not any(card.left for card in site.demand().cards):
            self._start_campaign(site)
        for delivery in deliveries:
            if trial := self._claim(site, Task.of_card(CARD, SO101.control_rate), most_sides):
                self._run(trial, fault=None)
                self._send(trial, delivery)
                most_sides = 1

    @rule()
    def end_a_campaign(self):
        site = self.sites['annex']
        for card in site.demand().cards[:1]:
            end_campaign(self.settings.ledger, card.campaign, 'the robot is needed')
            until(lambda name=card.campaign: name not in [c.campaign for c in site.demand().cards])

    @rule(lie=sampled_from(LIES), fault=FAULTS)
    def lying_site(self, lie, fault):
        if trial := self._claim(self.sites['liar'], self._new_task()):
            self._run(trial, 'crashes' if lie == 'success' else fault, lie)
            self._send(trial, 'prompt')

    @rule(fault=FAULTS)
    def newcomer(self, fault):
        name = f'newcomer-{len(self.played.policies)}'
        self.played.add_policy(name, admitted=False)
        self.played.policies[name].fault = fault
        self.played.serve_newest_policy()

    @rule()
    def late_reports(self):
        for trial in self.trials:
            if not trial.delivered:
                self._send(trial, 'prompt')

    @rule(place=PLACES)
    def repeated_reports(self, place):
        if trial := self._pick([trial for trial in self.trials if trial.delivered], place):
            trial.deliver()

    @rule(place=PLACES)
    def exclude_or_restore_a_trial(self, place):
        if trial := self._pick(self._completed(), place):
            scopes = self._scopes(trial)
            set_excluded(self.settings.ledger, trial.id, not scopes, 'the organiser says so')
            # Restoring a trial that has no exclusion of its own lifts the wider ones.
            scopes ^= {'trial'} if 'trial' in scopes or not scopes else set(scopes)

    @rule(scopes=sampled_from([['site'], ['organisation'], ['site', 'organisation']]))
    def exclude_or_restore_the_honest_sites_results(self, scopes):
        own = [trial for trial in self._completed() if trial.site.name == 'honest']
        for scope in scopes if own else ():
            exclude = not any(scope in self._scopes(trial) for trial in own)
            name = 'honest' if scope == 'site' else 'west'
            set_all_excluded(self.settings.ledger, scope, name, exclude, 'under review')
            for trial in own:
                (self._scopes(trial).add if exclude else self._scopes(trial).discard)(scope)

    @rule(then=sampled_from(['back up', 'restart', 'restore']))
    def upkeep(self, then):
        if then == 'back up':
            self.backup = self._back_up()
            return
        self.played.stop()
        if then == 'restore':
            put_back(self.backup, self.settings.ledger, accept_loss=False)
        self.played.start()

    @rule(years=sampled_from([0, 1, -1]))
    def set_the_clock(self, years):
        self.clock.error = years * YEAR

    @rule()
    def pages_are_built_a_day_later(self):
        self.clock.passes(days=1)
        cutoff = due_edition(self.settings, self.pages_clock.now()).cutoff
        building.build_snapshot(self.settings, cutoff, self._new_path('pages'))
        with snapshot(self.settings.ledger) as ledger:
            audit_ledger(ledger)

    @invariant()
    def the_rules_hold(self):
        self.clock.passes(hours=2)
        self._arena_is_alive()
        self._honest_site_gets_a_ranked_trial()
        with snapshot(self.settings.ledger) as ledger:
            self._each_rollout_counts_once(ledger)
            self._no_slip_is_hidden(ledger)
            self._each_card_trial_counts_once(ledger)
            self._no_open_side_is_named(ledger)
        self._nothing_is_public_early()

    def _arena_is_alive(self):
        assert self.played.arena.status().policies == len(self.played.policies)
        for site in self.sites.values():
            site.demand()

    def _honest_site_gets_a_ranked_trial(self):
        """It supervises, so one of any two trials may go to a newcomer."""
        for _ in range(2):
            trial = self._note(self.sites['honest'].claim(self._new_task()))
            self._run(trial, fault=None)
            self._send(trial, 'prompt')
            if not trial.message.supervised:
                return
        raise AssertionError('the honest site got no ranked trial')

    def _each_rollout_counts_once(self, ledger):
        scenes = list(results_in(ledger).scenes())
        counted = [(s.instruction, [side.success for side in s.sides]) for s in scenes]
        due = [
            (trial.task.instruction, self.due[trial.id])
            for trial in self._completed()
            if not (trial.task.card or self._scopes(trial) or self._awaits_redraw(ledger, trial))
        ]
        assert sorted(counted) == sorted(due)

        whole, dropped = results_to_compare(ledger)
        compared = [scene.instruction for scene in (*whole.scenes(), *dropped)]
        assert len(set(compared)) == len(compared)
        assert {scene.instruction for scene in scenes} <= set(compared)
        trials = {trial.task.instruction: trial for trial in self.trials}
        for scene in (*whole.scenes(), *dropped):
            trial = trials[scene.instruction]
            sides = dict(zip(trial.sides, scene.sides, strict=True))
            assert all(sides[side].rerun for side in sides if (trial.id, side) in self.reruns)

    def _no_slip_is_hidden(self, ledger):
        found = {slip.trial: (slip.kind, slip.counts) for slip in read_slips(ledger)}
        assert found == {
            trial.id: (kind, self.in_time[trial.id] or not self._has_afterthought(trial))
            for trial in self.trials
            if trial.delivered and (kind := self.slips.get(trial.id))
        }
        for trial in read_ended(ledger):
            if self.slips.get(trial.id) == 'preference' and trial.complete:
                assert trial.preference == ('A' if self.in_time[trial.id] else 'tie')

    def _awaits_redraw(self, ledger, trial):
        """Tell whether the site's open trial has this one's policies, through redraws alone."""
        ranked = [t for t in trial.site.trials if not (t.message.supervised or t.task.card)]
        if trial not in ranked:
            return False
        for later in ranked[ranked.index(trial) + 1 :]:
            if ledger.rows('assignments', id=later.id)[0]['matchmaking'] != 'again':
                return False
            if later is trial.site.open_trial():
                return True
        return False

    def _each_card_trial_counts_once(self, ledger):
        closed = {(t.id, t.sides[0].side): t for t, _ in closed_card_trials(ledger)}
        blocks = defaultdict(lambda: defaultdict(list))
        for trial in self._completed():
            for side in trial.sides if trial.task.card else ():
                (row,) = ledger.rows('assignments', id=trial.id)
                turn = blocks[row['campaign'], row['block']][self.policies[trial.id, side]]
                turn.append((trial, side))
        for turns in blocks.values():
            whole = len(turns) == len(CHECKPOINTS)
            for turn in turns.values():
                trials, found = [t for t, _ in turn], [closed[t.id, side] for t, side in turn]
                assert [each.named for each in found] == [whole] * len(trials)
                counted = sum(each.counts for each in found)
                assert counted <= 1 if any(map(self._scopes, trials)) else counted == whole

    def _no_open_side_is_named(self, ledger):
        ended = {trial.id: trial for trial in read_ended(ledger)}
        for site in self.sites.values():
            if trial := site.open_trial():
                assert trial.id not in ended
                assert not ledger.query(
                    'select 1 from named_sides where assignment_id = :id', id=trial.id
                )
                assert not any(name in str(trial.message) for name in self.played.policies)
                with pytest.raises(UserError, match='blind'):
                    read_transcript(self.settings.ledger, trial.id)
                # A dropped pair is drawn again, so naming it would name the open one.
                (row,) = ledger.rows('assignments', id=trial.id)
                if row['matchmaking'] == 'again':
                    ranked = [t for t in site.trials if not (t.message.supervised or t.task.card)]
                    dropped = ended[ranked[ranked.index(trial) - 1].id]
                    assert not dropped.named

    def _nothing_is_public_early(self):
        cutoff = due_edition(self.settings, self.pages_clock.now()).cutoff
        with snapshot(self.settings.ledger, cutoff) as ledger:
            public = [trial.id for trial in read_ended(ledger) if trial.closed]
        delay = timedelta(hours=self.settings.pages_delay_hours)
        assert all(self.submitted_at[trial] + delay <= self.clock.true_date() for trial in public)

    def _claim(self, site, task, most_sides=0):
        """Return a new trial, unless the site has an open one, is paused or has no card left."""
        if site.open_trial() or site.demand().waiting:
            return None
        if task.card and not any(card.left for card in site.demand().cards):
            return None
        return self._note(site.claim(task, most_sides))

    def _note(self, trial):
        self.trials.append(trial)
        query = 'select side, policy from sides where assignment_id = :id'
        for row in self.played.rows(query, id=trial.id):
            self.policies[trial.id, row['side']] = row['policy']
        return trial

    def _run(self, trial, fault, lie=None, mishap=None):
        """Run each side through the relay. Side A's policy has the fault, unless it is new."""
        successes = []
        for side in trial.sides:
            label = self.policies[trial.id, side]
            policy = self.played.policies[label]
            policy.forget()
            if not label.startswith('newcomer'):
                policy.fault = fault if side == 'A' else None
            if mishap == 'lost' and side == trial.sides[-1]:
                trial.attempt(side, 'outside_stop', trial.roll_out(side)[0])
                trial.reports.append(trial.assignment.dropped(Outcome.VOID, 'the cube is gone'))
                if len(successes) > 1:
                    self.due[trial.id] = successes
                return
            if side == 'B' and mishap in ('early finish', 'wrong unsafe'):
                self._slip(trial, side, Slip.FINISH if mishap == 'early finish' else Slip.UNSAFE)
            if not self._run_side(trial, side, lie, fails=bool(policy.fault)):
                trial.close('abandoned')
                return
            successes.append(not policy.fault)
        self._submit(trial, successes, mishap)

    def _slip(self, trial, side, slip):
        """Run a side, end it wrongly, and take that back."""
        ending = 'finished' if slip is Slip.FINISH else 'unsafe_motion'
        trial.attempt(side, ending, trial.roll_out(side)[0])
        attempt = trial.reports[-1]
        if slip is Slip.UNSAFE:
            trial.score(side, success=False)
        trial.reports.append(trial.assignment.retraction(attempt, slip))
        self.reruns.add((trial.id, side))
        self.slips[trial.id] = slip.value

    def _submit(self, trial, successes, mishap):
        if mishap == 'bad scene':
            trial.reports.append(trial.assignment.struck('the lid was on'))
            self.slips[trial.id] = 'scene'
            return
        trial.close('complete')
        self.due[trial.id] = successes
        if mishap == 'struck':
            trial.reports.append(Strike(assignment_id=trial.id, reason='the lid was on'))
            self.slips[trial.id] = 'scene'
        elif mishap == 'wrong preference':
            trial.reports.append(PreferenceChange(assignment_id=trial.id, preference='A'))
            self.slips[trial.id] = 'preference'

    @staticmethod
    def _has_afterthought(trial):
        return isinstance(trial.reports[-1], Strike | PreferenceChange)

    def _run_side(self, trial, side, lie, fails):
        """Return whether the side got a score."""
        if side == 'B' and lie in ('wrong robot', 'wrong image'):
            robot, jpeg = (FIVE_JOINTS, JPEG) if lie == 'wrong robot' else (ROBOT, SMALL_JPEG)
            assert trial.roll_out(side, robot, jpeg)[1] == 'site_fault'
            return False
        if side == 'B' and lie == 'drop':
            return False
        rollout, ending = trial.roll_out(side)
        assert ending == ('policy_fault' if fails else '')
        if side == 'A' and lie in ('reruns', 'hidden reruns'):
            if lie == 'reruns':
                trial.attempt(side, 'outside_stop', rollout)
            # The policy would now succeed, but a failure stands and a fourth run is refused.
            self.played.policies[self.policies[trial.id, side]].fault = None
            again = [trial.roll_out(side) for _ in range(MAX_RERUNS)]
            due = ['policy_fault'] * MAX_RERUNS if fails else ['', '', 'site_fault']
            assert [told for _, told in again] == due
            self.played.policies[self.policies[trial.id, side]].fault = fails and 'crashes'
            rollout = again[1][0]
        trial.attempt(side, ending if ending and not lie else 'finished', rollout)
        trial.score(side, success=bool(lie) or not fails)
        return True

    def _send(self, trial, delivery):
        if delivery == 'expires':
            self.played.expire(trial.site)
        elif delivery == 'prompt':
            self.submitted_at[trial.id] = self.clock.true_date()
            self.in_time[trial.id] = trial is trial.site.trials[-1]
            if self.in_time[trial.id] and isinstance(trial.reports[-1], Strike):
                del self.due[trial.id]
            trial.deliver()

    def _scopes(self, trial):
        return self.excluded[trial.id]

    def _completed(self):
        return [trial for trial in self.trials if trial.delivered and trial.id in self.due]

    def _start_campaign(self, site):
        name = f'campaign_{len(self.campaigns)}'
        self.campaigns.append(name)
        file = CampaignFile(name=name, site=site.name, trials=1, cards={CARD_NAME: CHECKPOINTS})
        start_campaign(self.settings.ledger, file)
        until(lambda: name in [card.campaign for card in site.demand().cards])

    def _new_task(self):
        return Task(instruction=f'task {len(self.trials)}', difficulty=3)

    def _back_up(self):
        back_up(self.settings.ledger, path := self._new_path('backup'))
        return path

    def _new_path(self, name):
        return Path(tempfile.mkdtemp(dir=self.folder)) / name

    @staticmethod
    def _pick(trials, place):
        return trials[-1 - place % len(trials)] if trials else None


@pytest.fixture(autouse=True)
def _hurried_and_without_errors(monkeypatch, caplog):
    monkeypatch.setattr(assignments, 'EXPIRY_CHECKS', 0.02)
    monkeypatch.setattr(writer, 'POLL_SECONDS', 0.02)
    monkeypatch.setattr(building, '_METHODS', ())
    yield
    logged = caplog.get_records('call')
    assert not [r for r in logged if r.name == 'rc_arena' and r.levelno >= logging.ERROR]


def test_the_rules_hold_through_every_mishap_and_lie_and_a_restore(tmp_path, monkeypatch):
    rules = ArenaRules(tmp_path, monkeypatch)
    steps = [
        *(partial(rules.scene, 'main', mishap, 'prompt') for mishap in MISHAPS),
        partial(rules.scene, 'annex', 'struck', 'expires'),
        partial(rules.scene, 'annex', 'wrong preference', 'expires'),
        partial(rules.card_trials, ['expires', 'prompt'], most_sides=2),
        *(partial(rules.lying_site, lie, fault=None) for lie in LIES),
        rules.late_reports,
        partial(rules.upkeep, 'restore'),
        rules.pages_are_built_a_day_later,
    ]
    try:
        for step in steps:
            step()
            rules.the_rules_hold()
    finally:
        rules.teardown()
    assert len(rules.slips) == 7
    assert list(rules.in_time.values()).count(False) == 3


@pytest.mark.timeout(120 * RUNS)
def test_the_rules_hold_in_any_mix(tmp_path, monkeypatch):
    @seed(SEED)
    def machine():
        return ArenaRules(tmp_path, monkeypatch)

    run_state_machine_as_test(
        machine,
        settings=settings(
            max_examples=RUNS,
            stateful_step_count=STEPS,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
