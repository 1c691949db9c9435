"""Takes one rollout's turns: observe, wait for a chunk, let the monitor run it, observe again.

If the relay marks a chunk with `overlap`, the next observation is taken while that chunk runs.
"""

from collections.abc import Callable
from typing import Protocol

from rc_core.proto.v1 import robot_pb2, site_pb2
from rc_core.records import Ending
from rc_policy_bridge.pacing import Pacing

# The relay answers within its own deadline; this much later, the network has failed.
NETWORK_MARGIN = 10.0
# The monitor shows a chunk in its state within a tenth of a second.
ACCEPT_TIMEOUT = 2.0

# In the words of rc_msgs/ActionChunk.
CHUNK_MODES = {robot_pb2.Chunk.MODE_POSITION: 'position', robot_pb2.Chunk.MODE_STEP: 'step'}

# The endings that the relay can give. It tells no more, since that could give the policy away.
_DETAILS = {
    Ending.POLICY_FAULT: 'the policy failed',
    Ending.BUDGET: 'its calls or its waiting time are spent',
    Ending.SITE_FAULT: 'the arena refused what this site sent',
    Ending.ARENA_FAULT: 'the arena could not serve the policy',
}


class Ports(Protocol):
    """Carries out what an Exchange decides, over ROS at a site or directly when offline."""

    def observe(self, call: int, step: int) -> None:
        """Send the relay what the robot sees now. Raises ValueError if that is not known."""

    def execute(self, chunk: robot_pb2.Chunk, first_step: int) -> None: ...

    def finish(self, ending: Ending | None, detail: str) -> None:
        """Called once. No ending means that the safety monitor ended the rollout."""


class Exchange:
    """Decides when to observe, which chunks to pass on, and when a rollout has ended.

    It takes chunks of joint rows only, so poses must be solved first.
    """

    def __init__(
        self, ports: Ports, joint_count: int, now: Callable[[], float], control_rate: float
    ) -> None:
        self._ports = ports
        self._joint_count = joint_count
        self._now = now
        self.pacing = Pacing(control_rate)
        self.ready = False
        self.image_size = (0, 0)
        self.calls = 0
        self._over = False
        self._done = False
        self._overlap = False
        self._observed_step = 0
        self._observed_at = 0.0
        # The newest chunk has rows for the steps from the first of these up to the second.
        self._first_step = self._end_step = 0
        self._call_timeout = 0.0
        self._reply_due: float | None = None
        self._accept_due: float | None = None

    def on_relay(self, message: site_pb2.ToSite | None) -> None:
        # A policy that has said it is done owes nothing more, so its last rows run regardless.
        if self._over or self._done:
            return
        if message is None:
            self.end(Ending.ARENA_FAULT, 'the connection to the arena was lost')
        elif message.HasField('ready'):
            self.ready = True
            self.image_size = message.ready.image_size.height, message.ready.image_size.width
            self._call_timeout = message.ready.call_deadline + NETWORK_MARGIN
        elif message.HasField('ended'):
            told = message.ended.ending
            ending = Ending(told) if told in _DETAILS else Ending.ARENA_FAULT
            self.end(ending, _DETAILS[ending])
        elif self._reply_due is None:
            return
        elif message.HasField('late') and message.late.call == self.calls:
            self._reply_due = None
        elif message.HasField('chunk') and message.chunk.call == self.calls:
            self._on_chunk(message.chunk)

    def on_monitor(self, *, armed: bool, ended: bool, steps: int, queued: int) -> None:
        """The safety monitor's report on this rollout."""
        if steps >= self._end_step or queued or not armed:
            self._accept_due = None
        elif self._accept_due is None:  # the rows that it had were those of the chunk before
            self._accept_due = self._now() + ACCEPT_TIMEOUT
        if ended:
            self.end(None)
            return
        running = armed and self.ready and not self._over
        if running and self._reply_due is None and self._is_turn_due(steps, queued):
            self._next_turn(steps)

    def check_deadlines(self) -> None:
        now = self._now()
        if self._reply_due is not None and now > self._reply_due:
            self.end(Ending.ARENA_FAULT, 'the arena stopped answering')
        elif self._accept_due is not None and now > self._accept_due:
            self.end(Ending.SITE_FAULT, 'the safety monitor did not take a chunk')

    def end(self, ending: Ending | None, detail: str = '') -> None:
        if not self._over:
            self._over = True
            self._ports.finish(ending, detail)

    def _is_turn_due(self, steps: int, queued: int) -> bool:
        if not queued:
            return steps >= self._end_step
        # Each chunk runs a row first, so a policy is called once a step at most.
        under_way = steps + queued == self._end_step and steps > self._first_step
        return self._overlap and under_way and queued <= self.pacing.refill_steps

    def _on_chunk(self, chunk: robot_pb2.Chunk) -> None:
        self._reply_due = None
        self._done = chunk.done
        self._overlap = chunk.overlap and not chunk.done
        self.pacing.note_call(self._now() - self._observed_at)
        if chunk.values:
            self._first_step = self._observed_step
            self._end_step = self._first_step + len(chunk.values) // self._joint_count
            self._ports.execute(chunk, self._first_step)
            self._accept_due = self._now() + ACCEPT_TIMEOUT

    def _next_turn(self, step: int) -> None:
        if self._done:
            self.end(Ending.DONE)
            return
        self._observed_step, self._observed_at = step, self._now()
        try:
            self._ports.observe(self.calls + 1, step)
        except ValueError as error:
            self.end(Ending.SITE_FAULT, str(error))
            return
        self.calls += 1
        self._reply_due = self._now() + self._call_timeout
