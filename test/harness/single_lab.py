"""A single lab's real arena, with SDK policies and a person's site that a test plays over gRPC."""

import secrets
import threading
from contextlib import ExitStack, closing
from datetime import datetime, timezone
from queue import SimpleQueue

import grpc

from harness.played_arena import JPEG, PATIENCE, ROBOT, SO101, until
from rc_arena.arena import Arena
from rc_arena.ledger.store import snapshot
from rc_arena.settings import ArenaSettings
from rc_core.models import parse
from rc_core.proto.v1 import policy_pb2, robot_pb2, site_pb2, site_pb2_grpc
from rc_core.records import REPORT_FIELDS, Assignment, Attempt, Closure, Demand, Score, Task
from rc_core.wire import SITE_PROTOCOL, report_message
from rc_policy_sdk import Entry
from rc_policy_sdk.loader import PolicyLoader
from rc_policy_sdk.messages import write_entry
from rc_policy_sdk.slot import Slot

TASK = Task(instruction='lift the cube', difficulty=4, timeout=10, timeout_steps=300)


class SingleLab:
    def __init__(self, folder, policies):
        self.ledger, self.policies = folder / 'ledger.db', policies
        self.fits, self.holds = [], []  # the holds that the policies have on their output
        self._stack = ExitStack()
        self._me = site_pb2.Site(
            name='bench',
            journal_id=secrets.token_hex(16),
            embodiment='so101',
            cameras=['front'],
            protocol=SITE_PROTOCOL,
        )

    def start(self):
        settings = ArenaSettings(ledger=self.ledger, listen='127.0.0.1:0')
        arena = self._stack.enter_context(closing(Arena(settings, self.fits.append)))
        channel = self._stack.enter_context(grpc.insecure_channel(arena.address))
        self.stub = site_pb2_grpc.SitesStub(channel)
        for name in self.policies:
            entry = Entry(name, lambda: lambda seen: seen.positions, 'r1', embodiment='so101')
            offer = policy_pb2.Offer(entries=[write_entry(entry, 0)])
            slot = Slot(PolicyLoader([entry]), offer, arena.address, hold_output=self._hold)
            threading.Thread(target=slot.run, daemon=True).start()
            self._stack.callback(slot.close)
        until(lambda: arena.status().policies == len(self.policies))
        return self

    def close(self):
        self._stack.close()

    def demand(self):
        stream = self.stub.Watch(self._me, timeout=PATIENCE)
        try:
            return parse(Demand, next(stream))
        finally:
            stream.cancel()

    def claim(self, task=TASK, most_sides=8, scripted=False):
        request = site_pb2.ClaimRequest(
            site=self._me,
            task=task.settled(SO101, {}).model_dump(mode='json'),
            operator='operator-0123abcd',
            most_sides=most_sides,
            scripted=scripted,
        )
        self.trial = parse(Assignment, self.stub.Claim(request, timeout=PATIENCE))
        return self.drawn()

    def drawn(self):
        """Peek at the open trial's policies, by side."""
        rows = self.rows('select * from sides where assignment_id = :id', id=self.trial.id)
        return {row['side']: row['policy'].removesuffix('@r1') for row in rows}

    def roll_out(self, side):
        """Ask a side's policy for one chunk."""
        outbox = SimpleQueue()
        opening = {'ticket': self.trial.ticket(side), 'rollout_id': secrets.token_hex(16)}
        images = [robot_pb2.Image(camera='front', jpeg=JPEG)]
        seen = robot_pb2.Observation(call=1, positions=SO101.vector('home'), images=images)
        stream = self.stub.Rollout(iter(outbox.get, None), timeout=PATIENCE)
        for message in ({'open': opening | {'robot': ROBOT}}, {'observation': seen}):
            outbox.put(site_pb2.FromSite(**message))
            assert not next(stream).HasField('ended')
        outbox.put(None)
        list(stream)
        return opening['rollout_id']

    def finish(self, side, rollout_id=None, steps=150, ending='finished'):
        attempt = Attempt(
            id=rollout_id or secrets.token_hex(16),
            assignment_id=self.trial.id,
            side=side,
            ending=ending,
            steps=steps,
            ended_at=datetime.now(timezone.utc),
        )
        self.report(attempt)
        return attempt

    def score(self, side, progress):
        revision = self.trial.next_revision(side)
        fields = {'progress': progress, 'success': progress == 1, 'revision': revision}
        self.report(Score(assignment_id=self.trial.id, side=side, **fields))

    def submit(self, preference=None):
        """By default, a tie wherever a preference is asked."""
        preference = preference or ('tie' if self.trial.choices else '')
        self.report(Closure(assignment_id=self.trial.id, outcome='complete', preference=preference))

    def run(self, scores, task=TASK, **claim):
        """Run a whole trial in which each policy gets its score, and return who ran."""
        drawn = self.claim(task, **claim)
        for side, policy in drawn.items():
            self.finish(side)
            self.score(side, scores[policy])
        self.submit()
        return drawn

    def report(self, report):
        self.stub.Report(report_message(report, 0), timeout=PATIENCE)
        if type(report) in REPORT_FIELDS:
            self.trial = self.trial.with_reports(report)

    def end_shift(self, unblind=False):
        self.stub.EndShift(site_pb2.ShiftEnd(site='bench', unblind=unblind), timeout=PATIENCE)

    def rows(self, sql, **values):
        with snapshot(self.ledger) as ledger:
            return ledger.query(sql, **values)

    def _hold(self):
        self.holds.append(self.trial.id)
        return self.holds.pop
