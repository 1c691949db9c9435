"""Runs one rollout from its opening to its record, and speaks to the site."""

import asyncio
import logging
import math
import statistics
from collections.abc import Callable, Coroutine
from typing import Any

from rc_arena.errors import describe
from rc_arena.records import POLICY_FAULTS, Cause, NoteRecord, RolloutRecord
from rc_arena.relay import validation
from rc_arena.relay.blame import RolloutOverError, ending_of
from rc_arena.relay.episode import Episode
from rc_arena.relay.interface import Lease, OfflineError, Slots, Ticket
from rc_arena.relay.notes import MAX_NOTES, Transcript
from rc_arena.relay.outages import PulseClock
from rc_arena.settings import ArenaSettings
from rc_core.errors import UserError
from rc_core.proto.v1.policy_pb2 import FromPolicy
from rc_core.proto.v1.robot_pb2 import ImageSize, Observation
from rc_core.proto.v1.site_pb2 import FromSite, ToSite
from rc_core.records import Ending

SITE_SILENCE = 600.0
# One Ctrl-C can reach a policy and its arena together, and the policy may be the quicker to go.
DISCONNECT_GRACE = 0.3

_OUT_OF_REACH = 'the arena lost touch with the site as well as the policy'
_OTHER_ROBOT = 'the policy failed on another robot than the one that the trial first ran on'
_log = logging.getLogger('rc_arena')


class RelaySession:
    """Relays one rollout between a site and a policy.

    `outbox` has what to tell the site: last None, or a UserError if it broke the contract.
    """

    def __init__(
        self,
        opening: FromSite.Open,
        ticket: Ticket,
        slots: Slots,
        settings: ArenaSettings,
        on_record: Callable[[RolloutRecord | NoteRecord], None],
    ) -> None:
        self._robot = validation.checked_robot(opening, ticket.draw.budget)
        self.id, self.side = opening.rollout_id, ticket.side
        self.outbox: asyncio.Queue[ToSite | UserError | None] = asyncio.Queue()
        self._ticket, self._slots, self._settings = ticket, slots, settings
        self._on_record = on_record
        self._clock = asyncio.get_running_loop().time
        self._pulse_clock = PulseClock()
        self._episode = Episode(ticket, self._robot, self._pulse_clock, self._on_fault)
        self._transcript = Transcript(self.id, ticket, on_record)
        self._lease: Lease | None = None
        self._load_seconds: float | None = None
        self._observation: asyncio.Future[Observation] | None = None  # while it is the site's turn
        self._fault: RolloutOverError | None = None  # the policy's, until it is confirmed
        self._deferred_fault: RolloutOverError | None = None  # after the policy said it was done
        self._over = False
        self._task = self._start(self._conduct())

    def end(self, cause: Cause, words: str = '', refusal: UserError | None = None) -> None:
        """End the rollout and record it. Only the first call counts."""
        if self._over:
            return
        self._over = True
        self._task.cancel()
        cause, words = self._settle(cause, words)
        ending = self._ending(cause)
        if self._lease:
            self._release(self._lease, cause, words)
        told = ending or Ending.SITE_FAULT
        self.outbox.put_nowait(refusal or ToSite(ended=ToSite.Ended(ending=told.value)))
        self.outbox.put_nowait(None)
        self._on_record(self._record(cause, words, ending))

    def from_site(self, message: FromSite) -> None:
        pulse = message.WhichOneof('body') is None
        try:
            self._pulse_clock.hear(pulse=pulse)
        except UserError as error:
            self._refuse(error)
        if pulse:
            return
        awaited = self._observation
        in_turn = awaited and not awaited.done() and self.outbox.empty()
        if awaited and in_turn and message.HasField('observation'):
            awaited.set_result(message.observation)
        elif not self._fault:
            self._refuse(UserError('a rollout is one open, then observations and answers in turn'))

    async def _conduct(self) -> None:
        if self._ticket.result:
            raise RolloutOverError(Cause.ALREADY_ENDED)
        validation.check_against_claim(self._robot, self._ticket.draw)
        budget, opened = self._ticket.draw.budget, self._clock()
        lease = await self._get_ready()
        self._load_seconds = self._clock() - opened
        if budget.load_wait:
            # Ready only at whole multiples of the pool's wait, whatever this policy took.
            waits = math.ceil(self._load_seconds / budget.load_wait)
            await asyncio.sleep(waits * budget.load_wait - self._load_seconds)
        size = ImageSize(height=budget.image_height, width=budget.image_width)
        answer = ToSite(ready=ToSite.Ready(call_deadline=budget.call_deadline, image_size=size))
        while True:
            observation = await self._take_turn(answer)
            if self._deferred_fault:
                raise self._deferred_fault
            self._episode.done = False
            chunk = await self._episode.call(lease, observation)
            late = ToSite.Late(call=observation.call)
            answer = ToSite(late=late) if chunk is None else ToSite(chunk=chunk)

    async def _get_ready(self) -> Lease:
        deadline, episode = self._settings.load_deadline, self._episode
        synthetic = await asyncio.to_thread(validation.synthetic_observation, self._robot)
        try:
            async with asyncio.timeout(deadline):
                self._lease = await self._slots.lease(
                    self._ticket, episode.hear, self._take_note, self._settings.offline_wait
                )
            leased = self._clock()
            async with asyncio.timeout(deadline):
                await episode.warm_up(self._lease, synthetic)
            async with asyncio.timeout(deadline):
                await episode.begin_trial(self._lease)
        except OfflineError:
            raise RolloutOverError(Cause.OFFLINE) from None
        except TimeoutError:
            problem = 'not loaded and warmed up' if self._lease else 'no slot came free'
            raise RolloutOverError(Cause.LOAD_TIMEOUT, f'{problem} within {deadline:g} s') from None
        self._lease.warmed_up(self._clock() - leased)
        return self._lease

    async def _take_turn(self, answer: ToSite) -> Observation:
        """Send the site an answer, and wait for its next observation."""
        self._observation = asyncio.Future()
        self.outbox.put_nowait(answer)
        try:
            async with asyncio.timeout(SITE_SILENCE):
                return await self._observation
        except TimeoutError:
            raise RolloutOverError(Cause.SITE_SILENT) from None

    def _take_note(self, note: FromPolicy.Note) -> None:
        if not self._transcript.add(note, self._episode.calls) and not self._over:
            words = f'an episode may have {MAX_NOTES} notes at most, and one more for each call'
            self._on_fault(Cause.BAD_REPLY, words)

    def _on_fault(self, cause: Cause, words: str) -> None:
        fault = RolloutOverError(cause, words)
        if self._episode.done:
            # It counts only if the site asks the policy again.
            self._deferred_fault = self._deferred_fault or fault
        else:
            self._suspect(fault)

    def _suspect(self, fault: RolloutOverError) -> None:
        if not (self._fault or self._over):
            self._fault = fault
            self._task.cancel()
            self._task = self._start(self._confirm(fault))

    async def _confirm(self, fault: RolloutOverError) -> None:
        """Blame the policy, unless the site's last images were at fault."""
        if fault.cause is Cause.DISCONNECT:
            await asyncio.sleep(DISCONNECT_GRACE)
        if not await asyncio.to_thread(validation.decodable, self._episode.query.images):
            raise UserError('an image was not a valid JPEG')
        self.end(fault.cause, fault.words)

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        if isinstance(error, RolloutOverError) and error.cause in POLICY_FAULTS:
            self._suspect(error)
        elif isinstance(error, RolloutOverError):
            self.end(error.cause, error.words)
        elif isinstance(error, UserError):
            self._refuse(error)
        elif error:
            _log.error('A rollout failed in the arena: %s', describe(error))
            self.end(Cause.ARENA_ERROR)

    def _refuse(self, error: UserError) -> None:
        self.end(Cause.SITE_ERROR, str(error), refusal=error)

    def _settle(self, cause: Cause, words: str) -> tuple[Cause, str]:
        """Return the cause that counts, where the policy may not be the one at fault."""
        # A site cannot undo a policy's fault by leaving before it is confirmed.
        site_left = cause in (Cause.SITE_CLOSED, Cause.REPLACED)
        if self._fault and site_left:
            cause, words = self._fault.cause, self._fault.words
        absent = cause in (Cause.DISCONNECT, Cause.OFFLINE)
        if absent and (site_left or self._pulse_clock.lost_touch):
            return Cause.ARENA_ERROR, _OUT_OF_REACH
        # Or a site that has seen side A could be rid of the trial, with a robot that B fails on.
        other_robot = self._ticket.robot not in ('', validation.digest(self._robot))
        if other_robot and self._policy_failed(cause):
            return Cause.SITE_ERROR, _OTHER_ROBOT
        return cause, words

    def _policy_failed(self, cause: Cause) -> bool:
        """Tell whether the policy had a slot, and failed on it."""
        return bool(self._lease) and cause in {*POLICY_FAULTS, Cause.LOAD_TIMEOUT}

    def _ending(self, cause: Cause) -> Ending | None:
        if cause is Cause.ALREADY_ENDED:
            return self._ticket.result
        return ending_of(cause, answerable=self._is_answerable(cause))

    def _is_answerable(self, cause: Cause) -> bool:
        if cause is Cause.LOAD_TIMEOUT and not self._lease:  # it was busy with other sites
            return False
        if self._ticket.draw.site.organisation:
            # A stranger who saw a hard task in an earlier rollout could dodge it by staying away.
            return self._episode.saw_task or self._ticket.saw_task
        # A single lab may restart its own bridge while the side waits for Start.
        awaits_start = self._load_seconds is not None and not self._episode.calls
        return self._episode.saw_task and not (awaits_start and cause is Cause.DISCONNECT)

    def _release(self, lease: Lease, cause: Cause, words: str) -> None:
        loaded = self._load_seconds is not None
        if cause in (Cause.HANG, Cause.LOAD_TIMEOUT):
            patience = 0.0
        elif loaded:
            patience = self._ticket.draw.budget.call_deadline
        else:
            patience = self._settings.load_deadline
        # A policy knows of its own crash, and a site's mistake is nothing against it.
        fault = '' if cause in (Cause.CRASH, Cause.SITE_ERROR) else words
        failed_to_start = self._policy_failed(cause) and not self._episode.saw_task
        lease.release(fault, failed_to_start=failed_to_start, patience=patience)

    def _record(self, cause: Cause, words: str, ending: Ending | None) -> RolloutRecord:
        episode = self._episode
        return RolloutRecord(
            rollout_id=self.id,
            assignment_id=self._ticket.draw.assignment.id,
            side=self.side,
            cause=cause,
            words=words,
            calls=episode.calls,
            late_calls=len(episode.late),
            load_seconds=self._load_seconds,
            wait_seconds=episode.waited,
            median_latency=statistics.median(episode.latencies) if episode.latencies else None,
            max_latency=max(episode.latencies, default=None),
            ending=ending,
            moved=episode.moved,
            robot=validation.digest(self._robot),
        )
