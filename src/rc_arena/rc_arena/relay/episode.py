"""Speaks to the policy in one rollout: warms it up, asks it for chunks, and times it."""

import asyncio
from collections.abc import Callable
from typing import Any

from rc_arena.records import MAX_WORDS_CHARACTERS, Cause
from rc_arena.relay import validation
from rc_arena.relay.blame import RolloutOverError
from rc_arena.relay.interface import Lease, Ticket
from rc_arena.relay.outages import PulseClock
from rc_core.errors import UserError
from rc_core.proto.v1.policy_pb2 import FromPolicy, PairKey, ToPolicy
from rc_core.proto.v1.robot_pb2 import Chunk, Observation, Robot
from rc_core.tail import Tail
from rc_core.wire import WARM_UP_CALLS, WARM_UP_INSTRUCTION, pose_layout

LATE_CALLS_IN_A_HANG = 3


class Episode:
    """Runs the policy's end of a rollout.

    A fault in an answer is raised. One that comes unasked, such as a crash, goes to `on_fault`.
    """

    def __init__(
        self,
        ticket: Ticket,
        robot: Robot,
        clock: PulseClock,
        on_fault: Callable[[Cause, str], None],
    ) -> None:
        self._draw, self._robot, self._clock, self._on_fault = ticket.draw, robot, clock, on_fault
        self.saw_task = False  # the trial's `begin` tells its timeout
        self.done = False  # its newest chunk said so, and it owes nothing more
        self.moved = False
        self.query = Observation()  # the newest; the policy's calls are numbered by the relay
        self.late: set[int] = set()
        self.latencies: list[float] = []
        self.waited = 0.0  # seconds of its calls in which the robot had no rows to run
        self._tail = Tail(len(self._robot.joints), pose_layout(self._robot))
        self._late_in_a_row = 0
        self._start: Observation | None = None  # the first real one that was answered
        self._reply: asyncio.Future[FromPolicy] | None = None

    @property
    def calls(self) -> int:
        """Count the real observations that were forwarded."""
        return max(0, self.query.call - WARM_UP_CALLS)

    def hear(self, message: FromPolicy | None) -> None:
        if message is None:
            self._on_fault(Cause.DISCONNECT, 'the connection was lost')
        elif message.HasField('failure'):
            self._on_fault(Cause.CRASH, message.failure.message[-MAX_WORDS_CHARACTERS:])
        elif message.HasField('chunk') and self._is_late(message.chunk.call):
            pass
        elif self._reply and not self._reply.done():
            self.done = self.saw_task and message.chunk.done
            self._reply.set_result(message)
        else:
            self._on_fault(Cause.BAD_REPLY, 'a message came that was not asked for')

    async def warm_up(self, lease: Lease, synthetic: Observation) -> None:
        await self._begin(lease, warm_up=True)
        if lease.entry.action_space.startswith('cartesian') and not self._robot.hands:
            # A site that says so in its claim does not draw such a policy.
            raise RolloutOverError(Cause.SITE_ERROR, "the site's robot names no hand for poses")
        for _ in range(WARM_UP_CALLS):
            await self._ask(lease, synthetic, instruction=WARM_UP_INSTRUCTION)

    async def begin_trial(self, lease: Lease) -> None:
        self.saw_task = True
        self._tail = Tail(len(self._robot.joints), pose_layout(self._robot))
        await self._begin(lease, max_steps=self._draw.assignment.task.timeout_steps)

    async def call(self, lease: Lease, observation: Observation) -> Chunk | None:
        """Return the policy's answer to a real observation, or None if it is late."""
        budget = self._draw.budget
        if not self.query.step <= observation.step <= self._draw.assignment.task.timeout_steps:
            raise UserError("an observation's step may neither fall nor pass the task's timeout")
        covered = self._tail.steps_left(observation.step) / self._robot.control_rate
        wait_left = budget.wait_cap - self.waited + covered
        calls_left = budget.agent_calls - self.calls if lease.entry.agent else None
        if calls_left == 0:
            raise RolloutOverError(Cause.CALLS_SPENT)
        if wait_left <= 0:
            raise RolloutOverError(Cause.WAIT_SPENT)
        started, seconds = self._clock.now(), min(budget.call_deadline, wait_left)
        try:
            async with self._clock.timeout(seconds):
                chunk = await self._ask(
                    lease,
                    observation,
                    instruction=self._draw.assignment.task.instruction,
                    seconds=seconds,
                    calls_left=calls_left,
                )
        except TimeoutError:
            if wait_left <= budget.call_deadline:
                raise RolloutOverError(Cause.WAIT_SPENT) from None
            self._count_late()
            return None
        finally:
            self.latencies.append(self._clock.now() - started)
            self.waited += max(0.0, self.latencies[-1] - covered)
        self._late_in_a_row = 0
        # An agent's last chunk runs to its end before the site finds that the calls are spent.
        chunk.overlap = lease.entry.overlap and calls_left != 1
        self._start = self._start or Observation(
            positions=observation.positions, poses=observation.poses
        )
        self.moved = self.moved or validation.moves(chunk, observation, self._start, self._robot)
        return chunk

    def _count_late(self) -> None:
        self.late.add(self.query.call)
        self._late_in_a_row += 1
        if self._late_in_a_row == LATE_CALLS_IN_A_HANG:
            deadline = self._draw.budget.call_deadline
            words = f'{self._late_in_a_row} calls in a row took over {deadline:g} s'
            raise RolloutOverError(Cause.HANG, words) from None

    def _is_late(self, call: int) -> bool:
        # A deadline cancels the wait one turn of the loop before the call is listed as late.
        just_expired = self._reply is not None and self._reply.cancelled()
        return call in self.late or (just_expired and call == self.query.call)

    async def _begin(self, lease: Lease, **phase: Any) -> None:
        pair = PairKey(key=self._draw.pair_key)
        begin = ToPolicy.Begin(robot=self._robot, pair=pair, entry=lease.index, **phase)
        reply = await self._exchange(lease, ToPolicy(begin=begin))
        if not reply.HasField('begun'):
            raise RolloutOverError(Cause.BAD_REPLY, 'begin was not answered with begun')

    async def _ask(self, lease: Lease, observation: Observation, **terms: Any) -> Chunk:
        self.query = validation.checked_observation(observation, self._robot, self.query.call + 1)
        step = self.query.step
        self.query.delay = min(observation.delay, self._tail.steps_left(step))
        query = ToPolicy.Query(observation=self.query, tail=self._tail.at(step), **terms)
        reply = await self._exchange(lease, ToPolicy(query=query))
        if not reply.HasField('chunk') or reply.chunk.call != self.query.call:
            words = "a query was not answered with a chunk of the query's call"
            raise RolloutOverError(Cause.BAD_REPLY, words)
        try:
            chunk = validation.checked_chunk(reply.chunk, self._robot, observation.call)
        except validation.BadChunkError as error:
            raise RolloutOverError(Cause.BAD_REPLY, str(error)) from None
        if lease.entry.overlap:
            self._tail.replace(chunk, step)
        return chunk

    async def _exchange(self, lease: Lease, message: ToPolicy) -> FromPolicy:
        self._reply = asyncio.Future()
        lease.send(message)
        return await self._reply
