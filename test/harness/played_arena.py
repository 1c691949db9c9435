"""A real shared arena, with SDK policies and with sites that a test plays over gRPC."""

import secrets
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import datetime, timezone
from queue import SimpleQueue

import grpc

from rc_arena.arena import Arena
from rc_arena.ledger.admissions import Stage
from rc_arena.ledger.store import snapshot, writing
from rc_arena.members.accounts import Holder, issue_token
from rc_arena.members.admission import set_stage
from rc_core.client.connection import open_channel
from rc_core.client.invitations import Invitation, write_invitation
from rc_core.embodiment import load_embodiment
from rc_core.models import parse
from rc_core.proto.v1 import policy_pb2, robot_pb2, site_pb2, site_pb2_grpc
from rc_core.records import SIDES, Assignment, Attempt, Closure, Report, Score, Task
from rc_core.wire import SITE_PROTOCOL, encode_frame, report_message, robot_message, warm_up_frame
from rc_policy_sdk import Entry
from rc_policy_sdk.loader import PolicyLoader
from rc_policy_sdk.messages import write_entry
from rc_policy_sdk.slot import Slot

PATIENCE = 60
SO101 = load_embodiment('so101')
ROBOT = robot_message(SO101, {'front': (24, 32)})
JPEG = encode_frame(warm_up_frame(24, 32))


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, 'the condition never held'
        time.sleep(0.005)


class PlayedPolicy:
    """Moves the arm, unless its `fault` is 'crashes' or 'fails at begin'."""

    def __init__(self):
        self.fault = None
        self._warm = False

    def forget(self):
        """Drop a warm-up that no trial followed, as in the format check."""
        self._warm = False

    def reset(self):
        warm, self._warm = self._warm, False
        if warm and self.fault == 'fails at begin':
            raise RuntimeError('the timeout is too long')

    def __call__(self, observation):
        self._warm = observation.warm_up
        if self.fault == 'crashes' and not observation.warm_up:
            raise RuntimeError('out of memory')
        return observation.positions + 0.2


@dataclass(eq=False)
class PlayedTrial:
    """Holds one trial as its site's journal does."""

    site: 'PlayedSite'
    task: Task
    message: site_pb2.Assignment
    reports: list[Report] = field(default_factory=list)
    delivered: bool = False

    @property
    def id(self):
        return self.message.id

    @property
    def sides(self):
        return SIDES[: len(self.message.tickets)]

    @property
    def assignment(self):
        return parse(Assignment, self.message).as_drawn.with_reports(*self.reports)

    def roll_out(self, side, robot=ROBOT, jpeg=JPEG):
        """Ask for one chunk. Return the rollout's id, and the ending if the relay gave one."""
        rollout_id, outbox = secrets.token_hex(16), SimpleQueue()
        ticket = self.message.tickets[SIDES.index(side)]
        outbox.put(
            site_pb2.FromSite(open={'ticket': ticket, 'rollout_id': rollout_id, 'robot': robot})
        )
        images = [robot_pb2.Image(camera='front', jpeg=jpeg)]
        observation = robot_pb2.Observation(call=1, positions=SO101.vector('home'), images=images)
        stream = self.site.stub.Rollout(iter(outbox.get, None), timeout=PATIENCE)
        try:
            answer = next(stream)
            if answer.HasField('ready'):
                outbox.put(site_pb2.FromSite(observation=observation))
                answer = next(stream)
        except grpc.RpcError as error:
            if error.code().name not in ('INVALID_ARGUMENT', 'FAILED_PRECONDITION'):
                raise
            return rollout_id, 'site_fault'
        finally:
            outbox.put(None)
        list(stream)  # until the relay has recorded it
        return rollout_id, answer.ended.ending

    def attempt(self, side, ending, rollout_id=None):
        fields = {'id': rollout_id or secrets.token_hex(16), 'ended_at': datetime.now(timezone.utc)}
        self.reports.append(
            Attempt(assignment_id=self.id, side=side, ending=ending, steps=1, **fields)
        )

    def score(self, side, success):
        met = (success,) * len(self.task.conditions)
        fields = {'progress': float(success), 'success': success, 'conditions_met': met}
        revision = self.assignment.next_revision(side)
        self.reports.append(Score(assignment_id=self.id, side=side, revision=revision, **fields))

    def close(self, outcome):
        preference = 'tie' if outcome == 'complete' and not self.task.card else ''
        self.reports.append(Closure(assignment_id=self.id, outcome=outcome, preference=preference))

    def deliver(self):
        """Send every report, whether or not the arena has had it. None may be refused."""
        for before, report in enumerate(self.reports):
            self.site.stub.Report(report_message(report, before), timeout=PATIENCE)
        self.delivered = True


class PlayedSite:
    def __init__(self, name, organisation):
        self.name, self.organisation = name, organisation
        self.trials, self.stub = [], None
        self._me = site_pb2.Site(
            name=name,
            journal_id=secrets.token_hex(16),
            embodiment='so101',
            cameras=['front'],
            protocol=SITE_PROTOCOL,
        )

    def demand(self):
        stream = self.stub.Watch(self._me, timeout=PATIENCE)
        try:
            return next(stream)
        finally:
            stream.cancel()

    def open_trial(self):
        try:
            message = self.stub.Resume(self._me, timeout=PATIENCE)
        except grpc.RpcError as error:
            if error.code() is not grpc.StatusCode.NOT_FOUND:
                raise
            return None
        return next(trial for trial in self.trials if trial.id == message.id)

    def claim(self, task, most_sides=0):
        fields = {'task': task.model_dump(mode='json'), 'most_sides': most_sides}
        request = site_pb2.ClaimRequest(site=self._me, **fields)
        self.trials.append(PlayedTrial(self, task, self.stub.Claim(request, timeout=PATIENCE)))
        return self.trials[-1]

    def send_what_is_lacking(self):
        held = {trial.id: len(trial.reports) * trial.delivered for trial in self.trials}
        request = site_pb2.Holdings(site=self.name, reports=held, protocol=SITE_PROTOCOL)
        lacking = self.stub.Lacking(request, timeout=PATIENCE).reports
        for trial in self.trials:
            if trial.id in lacking:
                self.stub.Reinstate(site_pb2.SealedDraw(site=self.name, seal=trial.message.seal))
                if trial.delivered:
                    trial.deliver()


class PlayedArena:
    """Invites its members at once. Policies belong to the organisation `team`."""

    def __init__(self, settings, sites, supervising):
        self.settings, self.sites = settings, sites
        self.policies, self._entries = {}, []
        self._stack = ExitStack()
        self._holders = [Holder(role='policy', organisation='team', name='team')] + [
            Holder(
                role='site',
                organisation=site.organisation,
                name=site.name,
                supervises=site.name in supervising,
            )
            for site in sites
        ]
        with writing(settings.ledger, create=True) as ledger:
            self._tokens = [issue_token(ledger, holder) for holder in self._holders]

    def start(self):
        self.arena = self._stack.enter_context(closing(Arena(self.settings)))
        for holder, token in zip(self._holders, self._tokens, strict=True):
            fields = holder.model_dump(include={'role', 'organisation', 'name'})
            invitation = Invitation(address=self.arena.address, token=token, tls=False, **fields)
            self._invitation(holder.name).unlink(missing_ok=True)
            write_invitation(self._invitation(holder.name), invitation)
        for site in self.sites:
            channel = self._stack.enter_context(open_channel(str(self._invitation(site.name))))
            site.stub = site_pb2_grpc.SitesStub(channel)
        for entry in self._entries:
            self._serve(entry)
        self._await_policies()
        for site in self.sites:
            site.send_what_is_lacking()

    def stop(self):
        self.arena.close()
        self._stack.close()

    def add_policy(self, name, *, admitted, tuned_on=''):
        if admitted:
            with writing(self.settings.ledger) as ledger:
                set_stage(ledger, ('so101', name), Stage.ADMITTED, 'a baseline')
        policy = self.policies[name] = PlayedPolicy()
        self._entries.append(Entry(name, lambda: policy, embodiment='so101', tuned_on=tuned_on))

    def serve_newest_policy(self):
        self._serve(self._entries[-1])
        self._await_policies()

    def expire(self, site):
        """Age a site's open trial, and let the arena's own check find it."""
        self.arena._assignments._idle[site.name] = float('inf')
        until(lambda: site.open_trial() is None)

    def rows(self, sql, **values):
        with snapshot(self.settings.ledger) as ledger:
            return ledger.query(sql, **values)

    def _serve(self, entry):
        offer = policy_pb2.Offer(entries=[write_entry(entry, 0)])
        slot = Slot(PolicyLoader([entry]), offer, str(self._invitation('team')), show_errors=True)
        threading.Thread(target=slot.run, daemon=True).start()
        self._stack.callback(slot.close)

    def _await_policies(self):
        """Wait until each is online, and has passed the format check."""
        pool = self.arena._assignments._policies
        until(lambda: self.arena.status().policies == len(self._entries))
        until(lambda: len(pool.eligibility.stages) == len(self._entries))

    def _invitation(self, name):
        return self.settings.ledger.with_name(f'{name}.invitation')
