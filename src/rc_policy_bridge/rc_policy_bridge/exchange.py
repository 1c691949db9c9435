"""Takes one rollout's turns: observe, wait for a chunk, let the monitor run it, observe again."""

from collections.abc import Callable
from typing import Protocol

from rc_core.proto.v1 import robot_pb2, site_pb2
from rc_core.records import Ending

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
    """Decides when to observe, which chunks to pass on, and when a rollout has ended."""

    def __init__(self, ports: Ports, joint_count: int, now: Callable[[], float]) -> None:
        self._ports = ports
        self._joint_count = joint_count
        self._now = now
        self.ready = False
        self.image_size = (0, 0)
        self.calls = 0
        self._over = False
        self._done = False
        self._steps = 0  # the monitor's count once it has run all that was sent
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
        if steps >= self._steps or queued or not armed:
            self._accept_due = None
        if ended:
            self.end(None)
            return
        running = armed and self.ready and not self._over
        all_rows_ran = steps == self._steps and not queued
        if running and all_rows_ran and self._reply_due is None:
            self._next_turn()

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

    def _on_chunk(self, chunk: robot_pb2.Chunk) -> None:
        self._reply_due = None
        self._done = chunk.done
        if chunk.values:
            self._ports.execute(chunk, self._steps)
            self._steps += len(chunk.values) // self._joint_count
            self._accept_due = self._now() + ACCEPT_TIMEOUT

    def _next_turn(self) -> None:
        if self._done:
            self.end(Ending.DONE)
            return
        try:
            self._ports.observe(self.calls + 1, self._steps)
        except ValueError as error:
            self.end(Ending.SITE_FAULT, str(error))
            return
        self.calls += 1
        self._reply_due = self._now() + self._call_timeout
