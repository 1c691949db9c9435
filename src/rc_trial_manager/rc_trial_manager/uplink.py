"""Claims trials from the arena, and delivers the journal's outbox to it."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import grpc

from rc_core.client.connection import arena_address, open_channel
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.proto.v1 import site_pb2, site_pb2_grpc
from rc_core.records import Assignment, Demand, Retraction, Shortage, Site, Task
from rc_core.wire import MAX_HOLDINGS, SITE_PROTOCOL, report_message
from rc_trial_manager.demand_watcher import REFUSALS, RETRY_PERIOD, DemandWatcher
from rc_trial_manager.journal import Journal, Seal, Upload
from rc_trial_manager.notices import unwritable
from rc_trial_manager.trial import Trial

RPC_DEADLINE = 10.0
# A busy arena goes on drawing after a call's deadline, and gives that trial to the next claim.
CLAIM_PATIENCE = 60.0
# An organiser may have mended the cause, as by starting a campaign again after a restore.
REFUSED_RETRY_PERIOD = 300.0


class Uplink:
    """Makes one call at a time, in order. `post` runs a function on the caller's thread."""

    def __init__(
        self,
        arena: str,
        site: Site,
        journal: Journal,
        trial: Trial,
        post: Callable[[Callable[[], None]], None],
        now: Callable[[], float],
    ) -> None:
        address = arena_address(arena)
        self._site = site_pb2.Site(**site.model_dump(mode='json'), protocol=SITE_PROTOCOL)
        self._journal = journal
        self._trial = trial
        self._post = post
        self._now = now
        channel = open_channel(arena)
        self._stub = site_pb2_grpc.SitesStub(channel)
        self.demand: Demand | None = None  # None while offline
        self.offline_reason = f'the arena at {address} has not answered yet'
        # By assignment. They stay in the journal, and are tried again now and then.
        self.refused: dict[str, str] = {}
        self._refused_at = 0.0
        self._claim: site_pb2.ClaimRequest | None = None
        self._claim_waits = False
        self._claimed_at = 0.0
        self._shift_end: site_pb2.ShiftEnd | None = None
        self._resume_due = True
        # The last id that the ledger was asked about on this connection; None when all were.
        self._compared_to: str | None = ''
        self._connections = 0
        self._calling = False
        self._retry_at = 0.0
        self._watcher = DemandWatcher(
            channel,
            str(address),
            self._site,
            on_demand=lambda demand: post(partial(self._on_demand, demand)),
            on_offline=lambda reason: post(partial(self._on_offline, reason)),
        )

    @property
    def claiming(self) -> bool:
        return self._claim is not None

    @property
    def may_preload(self) -> bool:
        """Tell whether the arena allows that, and has all that the site knows of the open trial."""
        if self.demand is None or self.demand.load_late or self._compared_to is not None:
            return False
        trial = self._trial.assignment
        return not (trial and self._journal.waiting_kinds(trial.id))

    def close(self) -> None:
        self._watcher.close()

    def require_online(self) -> Demand:
        if self.demand is None:
            raise UserError(self.offline_reason)
        if (trial := self._trial.assignment) is None:
            return self.demand
        waiting = self._journal.waiting_kinds(trial.id)
        if Seal in waiting:
            why = self.refused.get(trial.id, 'it is being sent again, so wait a moment')
            raise UserError(f'the arena was restored from a backup that lacks this trial: {why}')
        if Retraction in waiting:
            why = self.refused.get(trial.id, 'wait a moment')
            raise UserError(f'the arena does not yet have what was taken back: {why}')
        return self.demand

    def claim(
        self, task: Task, scripted: bool, operator: str, *, most_sides: int = 0, wait: bool = False
    ) -> None:
        """Ask for a trial. With `wait`, nothing is drawn until `release_claim` is called.

        Without `most_sides`, it is a pair, or one checkpoint on a card.
        """
        if self._trial.assignment or self.claiming:
            raise UserError('a trial is already open')
        demand = self.require_online()
        if why := _why_not_served(task, demand):
            raise UserError(why)
        task.check_timeout(demand.max_timeout)
        self._claim_waits, self._claimed_at = wait, self._now()
        self._claim = site_pb2.ClaimRequest(
            site=self._site,
            task=task.model_dump(mode='json'),
            scripted=scripted,
            operator=self._journal.pseudonym(operator),
            most_sides=most_sides,
        )
        self._trial.notice = ''

    def end_shift(self, operator: str, *, unblind: bool) -> None:
        """Let the arena name this site's closed trials, once it has all of their reports."""
        self.require_online()
        self._shift_end = site_pb2.ShiftEnd(
            site=self._site.name, unblind=unblind, operator=self._journal.pseudonym(operator)
        )

    def release_claim(self, task: Task, refusal: str) -> None:
        """Let the claim of this task go on, or give it up if there is a refusal."""
        if self._claim and self._claim.task == site_pb2.Task(**task.model_dump(mode='json')):
            self._claim_waits = False
            if refusal:
                self._give_up_claim(refusal.removesuffix('.'))

    def pump(self) -> None:
        """Make the next call, if there is one to make."""
        if self.demand and self.demand.expired:
            self._trial.on_expired(self.demand.expired)
        if self._calling or self._now() < self._retry_at:
            return
        if self._now() > self._refused_at + REFUSED_RETRY_PERIOD:
            self.refused.clear()
        if self.demand is None:
            self._give_up_claim(self.offline_reason)
            self._give_up_shift_end(self.offline_reason)
        elif self._compared_to is not None:
            self._compare(self._compared_to)
        # Uploads go first, or a claim would return the trial that was just submitted.
        elif upload := self._journal.next_upload(self.refused):
            self._send(*upload)
        elif self._shift_end:
            self._call(self._stub.EndShift, self._shift_end, self._on_shift_ended)
        elif self._claim and not self._claim_waits:
            self._call(self._stub.Claim, self._claim, self._on_claimed)
        elif self._resume_due and self._trial.assignment is None:
            self._call(self._stub.Resume, self._site, self._on_resumed)

    def _compare(self, after: str) -> None:
        """Ask what the ledger lacks, as it may after a restore from a backup."""
        held, connection = self._journal.holdings(after, MAX_HOLDINGS), self._connections

        def on_lacking(call: Any) -> None:
            if call.code() is not grpc.StatusCode.OK:
                self._try_later(call)
                return
            self._journal.send_again(call.result().reports)
            if connection == self._connections:
                self._compared_to = max(held) if len(held) == MAX_HOLDINGS else None

        holdings = site_pb2.Holdings(site=self._site.name, reports=held, protocol=SITE_PROTOCOL)
        self._call(self._stub.Lacking, holdings, on_lacking)

    def _send(self, number: int, upload: Upload) -> None:
        on_receipt = partial(self._on_receipt, number, upload.assignment_id)
        if isinstance(upload, Seal):
            sealed = site_pb2.SealedDraw(site=self._site.name, seal=upload.seal)
            self._call(self._stub.Reinstate, sealed, on_receipt)
        else:
            before = self._journal.reports_before(number, upload.assignment_id)
            self._call(self._stub.Report, report_message(upload, before), on_receipt)

    def _call(self, method: Any, request: object, on_done: Callable[[Any], None]) -> None:
        def done() -> None:
            self._calling = False
            try:
                on_done(call)
            except sqlite3.Error as error:
                # Every call may be repeated.
                self._resume_due, self._retry_at = True, self._now() + RETRY_PERIOD
                self._trial.notice = unwritable(error)
            self.pump()

        self._calling = True
        call = method.future(request, timeout=RPC_DEADLINE)
        call.add_done_callback(lambda _: self._post(done))

    def _on_receipt(self, number: int, assignment_id: str, call: Any) -> None:
        if call.code() is grpc.StatusCode.OK:
            self._journal.mark_delivered(number)
            if call.result().too_late:
                self._trial.last.on_named()
                self._trial.notice = (
                    'That correction came too late to count, since the policies could be known by '
                    'then. The ledger keeps it, and the organiser can exclude the trial.'
                )
        elif call.code() in REFUSALS:
            self.refused[assignment_id], self._refused_at = call.details(), self._now()
            self._trial.notice = (
                f'The arena refused a record: {call.details()}. It is kept in the journal.'
            )
        else:
            self._try_later(call)

    def _try_later(self, call: Any) -> None:
        """Retry later, and give up a claim that would wait behind this call without a word."""
        self._retry_at = self._now() + RETRY_PERIOD
        self._give_up_claim(f'earlier results have yet to be delivered ({call.details()})')

    def _on_shift_ended(self, call: Any) -> None:
        if call.code() is not grpc.StatusCode.OK:
            self._give_up_shift_end(call.details())
            return
        self._shift_end = None
        self._trial.notice = "The policies of this site's closed trials are now named."
        self._trial.last.on_named()

    def _on_claimed(self, call: Any) -> None:
        if call.code() is grpc.StatusCode.OK:
            asked = self._claim.task if self._claim else None
            self._adopt(call.result(), as_asked=call.result().task == asked)
            return
        # The arena may have drawn the trial all the same.
        self._resume_due = True
        if call.code() is not grpc.StatusCode.DEADLINE_EXCEEDED:
            self._give_up_claim(call.details())
        elif self._now() - self._claimed_at > CLAIM_PATIENCE:
            self._claim = None
            self._trial.notice = (
                'The arena is too slow to answer. Try again: if it has drawn a trial by then, you '
                'get that one.'
            )

    def _on_resumed(self, call: Any) -> None:
        if call.code() is grpc.StatusCode.OK:
            self._adopt(call.result(), as_asked=False)
        elif call.code() in REFUSALS:
            self._resume_due = False
            if call.code() is not grpc.StatusCode.NOT_FOUND:
                self._trial.notice = f'The arena says: {call.details()}.'
        else:
            self._retry_at = self._now() + RETRY_PERIOD

    def _adopt(self, message: site_pb2.Assignment, *, as_asked: bool) -> None:
        self._resume_due = False
        if not self._journal.knows(message.id):
            self._claim = None
            self._begin(message, as_asked=as_asked)
        elif message.id in self.refused:
            self._give_up_claim(f'the arena refuses the last trial: {self.refused[message.id]}')
        else:
            # Closed here and open there: the ledger was put back to an older copy.
            self._journal.send_again([message.id])

    def _begin(self, message: site_pb2.Assignment, *, as_asked: bool) -> None:
        try:
            assignment = parse(Assignment, message)
        except UserError as error:
            self._trial.notice = f"The arena's trial cannot be read: {error}. Tell the organiser."
            return
        notice = '' if as_asked else 'This trial was still open, and keeps its own task.'
        self._trial.begin(assignment, message.seal, notice)

    def _give_up_claim(self, reason: str) -> None:
        if self._claim:
            self._claim = None
            self._trial.notice = f'Nothing was drawn: {reason}.'

    def _give_up_shift_end(self, reason: str) -> None:
        if self._shift_end:
            self._shift_end = None
            self._trial.notice = f'The shift has not ended: {reason}.'

    def _on_demand(self, demand: Demand) -> None:
        if self.demand is None:
            self.refused.clear()
            self._connections += 1
            self._compared_to = ''
            self._resume_due = True
            self._trial.runner.preloader.try_again()
        elif self.demand.held and not demand.held:
            # The shift has ended by itself. If this is not written, the arena's receipt says so.
            with suppress(sqlite3.Error):
                self._trial.last.on_named()
        self.demand = demand

    def _on_offline(self, reason: str) -> None:
        self.demand, self.offline_reason = None, reason


def _why_not_served(task: Task, demand: Demand) -> str:
    if demand.waiting or task.card:
        return demand.waiting
    if demand.question and not (demand.question.stop or task.practice):
        return demand.question.waiting
    if demand.pairs:
        return ''
    few = 'fewer than two policies for this robot are online'
    if demand.shortage is Shortage.INELIGIBLE:
        few = 'this site can be given fewer than two of the policies that are online'
    return f'{few}. {demand.left_out}' if demand.left_out else few
