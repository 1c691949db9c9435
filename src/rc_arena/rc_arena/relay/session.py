"""Runs one rollout: finds a slot, warms it up, relays calls, and decides the blame."""

import asyncio
import logging
import math
import statistics
from collections.abc import Callable, Coroutine
from typing import Any

from rc_arena.errors import describe
from rc_arena.records import MAX_WORDS_CHARACTERS, Cause, Draw, NoteRecord, RolloutRecord
from rc_arena.relay import validation
from rc_arena.relay.outages import PulseClock
from rc_arena.relay.slots import Replica, Slot, SlotRegistry
from rc_arena.settings import ArenaSettings
from rc_core.errors import UserError
from rc_core.proto.v1.policy_pb2 import FromPolicy, PairKey, ToPolicy
from rc_core.proto.v1.robot_pb2 import Chunk, ImageSize, Observation
from rc_core.proto.v1.site_pb2 import FromSite, ToSite
from rc_core.records import Side
from rc_core.wire import MAX_NOTE_CHARACTERS, WARM_UP_CALLS, WARM_UP_INSTRUCTION

MAX_NOTES = 2000
LATE_CALLS_IN_A_HANG = 3
SITE_SILENCE = 600.0
# One Ctrl-C can reach a policy and its arena together, and the policy may be the quicker to go.
DISCONNECT_GRACE = 0.3

_POLICY_FAULTS = {Cause.CRASH, Cause.HANG, Cause.DISCONNECT, Cause.BAD_REPLY}
_BUDGETS = {Cause.CALLS_SPENT, Cause.WAIT_SPENT}
_OUT_OF_REACH = 'the arena lost touch with the site as well as the policy'
_log = logging.getLogger('rc_arena')


class _OverError(Exception):
    def __init__(self, cause: Cause, words: str = '') -> None:
        self.cause, self.words = cause, words


class Rollout:
    """Relays one rollout between a site and a policy.

    `outbox` has what to tell the site: last None, or a UserError if it broke the contract.
    """

    def __init__(
        self,
        opening: FromSite.Open,
        draw: Draw,
        side: Side,
        slots: SlotRegistry,
        settings: ArenaSettings,
        on_record: Callable[[RolloutRecord | NoteRecord], None],
    ) -> None:
        self._robot = validation.checked_robot(opening, draw)
        self.id, self.draw, self.side = opening.rollout_id, draw, side
        self.outbox: asyncio.Queue[ToSite | UserError | None] = asyncio.Queue()
        self._slots, self._settings, self._on_record = slots, settings, on_record
        self._clock = asyncio.get_running_loop().time
        self._opened = self._clock()
        self._pulse_clock = PulseClock()
        self._load_seconds: float | None = None
        self._replica: Replica | None = None
        self._warm = False
        self._notes = 0
        self._over = False
        self._fault: tuple[Cause, str] | None = None

        # What each end may send now, if anything.
        self._observation: asyncio.Future[Observation] | None = None
        self._reply: asyncio.Future[FromPolicy] | None = None

        self._query = Observation()  # the newest; the policy's calls are numbered by the relay
        self._late: set[int] = set()
        self._late_in_a_row = 0
        self._waited = 0.0
        self._latencies: list[float] = []
        self._task = self._start(self._conduct())

    def end(self, cause: Cause, words: str = '', refusal: UserError | None = None) -> None:
        """Only the first call counts."""
        if self._over:
            return
        self._over = True
        self._task.cancel()
        site_left = cause is Cause.SITE_CLOSED
        if self._fault and site_left:
            cause, words = self._fault
        if cause in (Cause.DISCONNECT, Cause.OFFLINE) and (
            site_left or self._pulse_clock.lost_touch
        ):
            cause, words = Cause.ARENA_ERROR, _OUT_OF_REACH
        if self._replica:
            self._release(self._replica, cause, words)
        self.outbox.put_nowait(refusal or ToSite(ended=ToSite.Ended(reason=self._blame(cause))))
        self.outbox.put_nowait(None)
        self._on_record(self._record(cause, words))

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

    def _release(self, replica: Replica, cause: Cause, words: str) -> None:
        site, withdrawn = self.draw.site.name, False
        if not self._warm and cause in {*_POLICY_FAULTS, Cause.LOAD_TIMEOUT}:
            replica.failures[site] += 1
            withdrawn = replica.withdrawn(site)
            self._slots.changes.announce()
        # A policy knows of its own crash, and a site's mistake is nothing against it.
        fault = '' if cause in (Cause.CRASH, Cause.SITE_ERROR) else words
        end = ToPolicy.End(fault=fault, withdrawn=withdrawn)
        hung = cause in (Cause.HANG, Cause.LOAD_TIMEOUT)
        longest = self.draw.budget.call_deadline if self._warm else self._settings.load_deadline
        replica.slot.end_episode(end, patience=0 if hung else longest)

    def _take_note(self, note: FromPolicy.Note) -> None:
        self._notes += 1
        if self._notes <= MAX_NOTES:
            call = max(0, note.call - WARM_UP_CALLS)
            content = note.text[:MAX_NOTE_CHARACTERS], note.input_tokens, note.output_tokens
            self._on_record(NoteRecord(self.id, self.draw.assignment.id, self.side, call, *content))
        elif not self._over:
            self._policy_failed(Cause.BAD_REPLY, f'an episode may have {MAX_NOTES} notes at most')

    def _from_policy(self, message: FromPolicy | None) -> None:
        if message is None:
            self._policy_failed(Cause.DISCONNECT, 'the connection was lost')
        elif message.HasField('failure'):
            self._policy_failed(Cause.CRASH, message.failure.message[-MAX_WORDS_CHARACTERS:])
        elif message.HasField('chunk') and self._is_late(message.chunk.call):
            pass
        elif self._reply and not self._reply.done():
            self._reply.set_result(message)
        else:
            self._policy_failed(Cause.BAD_REPLY, 'a message came that was not asked for')

    def _is_late(self, call: int) -> bool:
        # A deadline cancels the wait one turn of the loop before the call is listed as late.
        just_expired = self._reply is not None and self._reply.cancelled()
        return call in self._late or (just_expired and call == self._query.call)

    def _policy_failed(self, cause: Cause, words: str) -> None:
        if not self._fault:
            self._fault = cause, words
            self._task.cancel()
            self._task = self._start(self._confirm_fault(cause, words))

    async def _confirm_fault(self, cause: Cause, words: str) -> None:
        if cause is Cause.DISCONNECT:
            await asyncio.sleep(DISCONNECT_GRACE)
        if not await asyncio.to_thread(validation.decodable, self._query.images):
            raise UserError('an image was not a valid JPEG')
        self.end(cause, words)

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        if isinstance(error, _OverError):
            self.end(error.cause, error.words)
        elif isinstance(error, validation.BadChunkError):
            self.end(Cause.BAD_REPLY, str(error))
        elif isinstance(error, UserError):
            self._refuse(error)
        elif error:
            _log.error('A rollout failed in the arena: %s', describe(error))
            self.end(Cause.ARENA_ERROR)

    def _refuse(self, error: UserError) -> None:
        self.end(Cause.SITE_ERROR, str(error), refusal=error)

    async def _conduct(self) -> None:
        budget = self.draw.budget
        replica = await self._get_ready()
        self._load_seconds = self._clock() - self._opened
        if budget.load_wait:
            # Ready only at whole multiples of the pool's wait, whatever this policy took.
            waits = math.ceil(self._load_seconds / budget.load_wait)
            await asyncio.sleep(waits * budget.load_wait - self._load_seconds)
        size = ImageSize(height=budget.image_height, width=budget.image_width)
        answer = ToSite(ready=ToSite.Ready(call_deadline=budget.call_deadline, image_size=size))
        while True:
            self._observation = asyncio.Future()
            self.outbox.put_nowait(answer)
            try:
                async with asyncio.timeout(SITE_SILENCE):
                    observation = await self._observation
            except TimeoutError:
                raise _OverError(Cause.SITE_SILENT) from None
            answer = await self._relay_call(replica, observation)

    async def _get_ready(self) -> Replica:
        deadline = self._settings.load_deadline
        synthetic = await asyncio.to_thread(validation.synthetic_observation, self._robot)
        try:
            async with asyncio.timeout(deadline):
                replica = await self._take_replica()
            seated = self._clock()
            async with asyncio.timeout(deadline):
                await self._begin(replica, warm_up=True)
                for _ in range(WARM_UP_CALLS):
                    await self._ask(replica.slot, synthetic, instruction=WARM_UP_INSTRUCTION)
                await self._begin(replica, max_steps=self.draw.assignment.task.timeout_steps)
        except TimeoutError:
            problem = 'not loaded and warmed up' if self._replica else 'no slot came free'
            raise _OverError(Cause.LOAD_TIMEOUT, f'{problem} within {deadline:g} s') from None
        self._warm = True
        if replica.failures[self.draw.site.name]:
            self._slots.changes.announce()
        replica.loaded(self.draw.site.name, self._clock() - seated)
        return replica

    async def _take_replica(self) -> Replica:
        policy = self.draw.site.embodiment, self.draw.policy(self.side)
        while True:
            try:
                async with asyncio.timeout(self._settings.offline_wait):
                    while all(replica.slot.hung for replica in self._slots.replicas(policy)):
                        await self._slots.changes.wait()
            except TimeoutError:
                raise _OverError(Cause.OFFLINE) from None
            if replica := self._slots.free_replica(policy, self.draw.site.name):
                replica.slot.take(self._from_policy, self._take_note)
                self._replica = replica
                return replica
            await self._slots.changes.wait()

    async def _begin(self, replica: Replica, **phase: Any) -> None:
        pair = PairKey(key=self.draw.pair_key)
        begin = ToPolicy.Begin(robot=self._robot, pair=pair, entry=replica.index, **phase)
        if not (await self._exchange(replica.slot, ToPolicy(begin=begin))).HasField('begun'):
            raise _OverError(Cause.BAD_REPLY, 'begin was not answered with begun')

    async def _relay_call(self, replica: Replica, observation: Observation) -> ToSite:
        budget = self.draw.budget
        wait_left = budget.wait_cap - self._waited
        calls_left = budget.agent_calls - self._calls if replica.entry.agent else None
        if calls_left == 0:
            raise _OverError(Cause.CALLS_SPENT)
        if wait_left <= 0:
            raise _OverError(Cause.WAIT_SPENT)
        started, seconds = self._pulse_clock.now(), min(budget.call_deadline, wait_left)
        try:
            async with self._pulse_clock.timeout(seconds):
                chunk = await self._ask(
                    replica.slot,
                    observation,
                    instruction=self.draw.assignment.task.instruction,
                    seconds=seconds,
                    calls_left=calls_left,
                )
        except TimeoutError:
            if wait_left <= budget.call_deadline:
                raise _OverError(Cause.WAIT_SPENT) from None
            self._late.add(self._query.call)
            self._late_in_a_row += 1
            if self._late_in_a_row == LATE_CALLS_IN_A_HANG:
                words = f'{self._late_in_a_row} calls in a row took over {budget.call_deadline:g} s'
                raise _OverError(Cause.HANG, words) from None
            return ToSite(late=ToSite.Late(call=observation.call))
        finally:
            self._latencies.append(self._pulse_clock.now() - started)
            self._waited += self._latencies[-1]
        self._late_in_a_row = 0
        return ToSite(chunk=chunk)

    async def _ask(self, slot: Slot, observation: Observation, **terms: Any) -> Chunk:
        self._query = validation.checked_observation(observation, self._robot, self._query.call + 1)
        query = ToPolicy.Query(observation=self._query, **terms)
        reply = await self._exchange(slot, ToPolicy(query=query))
        if not reply.HasField('chunk') or reply.chunk.call != self._query.call:
            raise validation.BadChunkError(
                "a query was not answered with a chunk of the query's call"
            )
        return validation.checked_chunk(reply.chunk, len(self._robot.joints), observation.call)

    async def _exchange(self, slot: Slot, message: ToPolicy) -> FromPolicy:
        self._reply = asyncio.Future()
        slot.outbox.put_nowait(message)
        return await self._reply

    @property
    def _calls(self) -> int:
        """Real observations forwarded. Until the first, the policy has not seen the task."""
        return max(0, self._query.call - WARM_UP_CALLS)

    def _blame(self, cause: Cause) -> ToSite.Ended.Reason:
        if cause in _BUDGETS:
            return ToSite.Ended.REASON_BUDGET
        if cause in _POLICY_FAULTS and self._calls:
            return ToSite.Ended.REASON_POLICY_FAULT
        # Or a stranger who has seen a hard task in an earlier attempt could dodge it.
        attempts = self.draw.assignment.attempts
        seen = self.draw.site.organisation and any(a.calls for a in attempts if a.side == self.side)
        stalled = cause is Cause.LOAD_TIMEOUT and self._replica
        if seen and (stalled or cause in {*_POLICY_FAULTS, Cause.OFFLINE}):
            return ToSite.Ended.REASON_POLICY_FAULT
        return ToSite.Ended.REASON_ARENA_FAULT

    def _record(self, cause: Cause, words: str) -> RolloutRecord:
        return RolloutRecord(
            rollout_id=self.id,
            assignment_id=self.draw.assignment.id,
            side=self.side,
            cause=cause,
            words=words,
            calls=self._calls,
            late_calls=len(self._late),
            load_seconds=self._load_seconds,
            wait_seconds=self._waited,
            median_latency=statistics.median(self._latencies) if self._latencies else None,
            max_latency=max(self._latencies, default=None),
        )
