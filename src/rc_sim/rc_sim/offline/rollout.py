"""Runs one rollout offline: the policy bridge takes the turns, and the trial manager judges."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

from rc_core.proto.v1 import robot_pb2
from rc_core.proto.v1.site_pb2 import ToSite
from rc_core.records import Clamps, Ending, Verdict
from rc_core.states import Mode
from rc_policy_bridge.exchange import CHUNK_MODES, Exchange
from rc_policy_bridge.hands import Hands
from rc_safety_monitor.chunks import Chunk
from rc_sim.offline.relay import LocalRelay
from rc_sim.offline.site import OfflineSite
from rc_trial_manager.rollout import MonitorReport, RolloutInProgress

# The simulated time that a call takes, unless a rollout is given another.
CALL_SECONDS = 0.1


@dataclass(frozen=True)
class RolloutResult:
    """Holds what the trial manager would record of a rollout, and how far the task has come."""

    record: RolloutInProgress
    conditions_met: tuple[bool, ...]
    detail: str  # why it ended, in the words of the monitor or the bridge

    @property
    def collided(self) -> bool:
        return self.record.ending is Ending.COLLISION

    @property
    def ran_to_its_end(self) -> bool:
        ending = self.record.ending
        return not self.record.stopped and ending is not None and ending.verdict is Verdict.SCORED

    @property
    def progress(self) -> float:
        if self.collided:
            return 0.0
        return sum(self.conditions_met) / len(self.conditions_met)


def run_rollout(
    site: OfflineSite,
    relay: LocalRelay,
    after_tick: Callable[[int], None] = lambda _: None,
    call_seconds: float = CALL_SECONDS,
) -> RolloutResult:
    """Runs the relay's policy on a started site. `after_tick` is given the steps so far."""
    run = _Run(site, relay, call_seconds)
    while not run.over:
        run.tick()
        after_tick(run.record.steps)
    detail = run.record.detail or site.monitor.stop_reason
    return RolloutResult(run.record, site.world.conditions_met(), detail)


class _Run:
    """Passes on what the bridge, the monitor and the trial manager would tell each other."""

    def __init__(self, site: OfflineSite, relay: LocalRelay, call_seconds: float) -> None:
        self._site = site
        self._relay = relay
        self._hands = Hands(site.limited, site.mounts)
        self._exchange = Exchange(self, len(site.robot.joints), site.now, site.robot.control_rate)
        self._call: tuple[int, int] | None = None  # its number and step, until the policy has it
        self._answer: ToSite | None = None  # until its time has come
        self._ticks_of_a_call = round(call_seconds / site.period)
        self._ticks_to_wait = 0
        self.record = RolloutInProgress(id=secrets.token_hex(16), side='A')
        self.over = False
        home = site.monitor.motions.start_pose
        self._exchange.on_relay(relay.open(home, self._hands.described(home.tolist())))
        site.monitor.arm(self.record.id, relay.max_steps)
        self._pass_on_report()

    def tick(self) -> None:
        # Without overlap the arm holds during a call, and the policy sees it after that wait.
        if self._call and (self._relay.overlap or not self._ticks_to_wait):
            self._answer, self._call = self._ask(*self._call), None
        if self._answer and not self._ticks_to_wait:
            answer, self._answer = self._answer, None
            self._exchange.on_relay(answer)
        self._site.tick()
        self._ticks_to_wait = max(self._ticks_to_wait - 1, 0)
        self._pass_on_report()

    def observe(self, call: int, step: int) -> None:
        self._call = call, step
        if call > 1 or self._relay.overlap:
            self._ticks_to_wait = self._ticks_of_a_call

    def execute(self, chunk: robot_pb2.Chunk, first_step: int) -> None:
        site, mode = self._site, CHUNK_MODES[chunk.mode]
        names, values, out_of_reach = site.robot.joint_names, chunk.values, chunk.out_of_reach
        site.monitor.receive(
            Chunk(self.record.id, mode, names, values, first_step, site.now(), out_of_reach)
        )

    def finish(self, ending: Ending | None, detail: str) -> None:
        if ending:
            self.record = self.record.ended(ending, detail)
            self._site.monitor.disarm(self.record.id)

    def _ask(self, call: int, step: int) -> ToSite:
        positions = self._site.monitor.watchdog.measured.tolist()
        poses, delay = self._hands.poses(positions), self._exchange.pacing.delay
        answer = self._relay.answer(
            robot_pb2.Observation(
                call=call, step=step, positions=positions, poses=poses, delay=delay
            )
        )
        if answer.HasField('chunk'):
            return ToSite(chunk=self._hands.in_joints(answer.chunk, positions))
        return answer

    def _pass_on_report(self) -> None:
        monitor = self._site.monitor
        fields = dict(monitor.report())
        queued = fields.pop('queued')
        assert isinstance(queued, int)
        report = MonitorReport.model_validate(fields | {'clamps': Clamps(**monitor.clamps())})
        armed = monitor.mode == Mode.ARMED
        if not armed:
            self._call = self._answer = None
        self.over = bool(report.cause)
        self._exchange.on_monitor(armed=armed, ended=self.over, steps=report.steps, queued=queued)
        self.record = self.record.reported(report)
