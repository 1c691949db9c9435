"""Runs one rollout offline: the policy bridge takes the turns, and the trial manager judges."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

from rc_core.proto.v1 import robot_pb2
from rc_core.proto.v1.site_pb2 import ToSite
from rc_core.records import Clamps, Ending, Verdict
from rc_core.states import Mode
from rc_policy_bridge.exchange import CHUNK_MODES, Exchange
from rc_safety_monitor.chunks import Chunk
from rc_sim.offline.relay import LocalRelay
from rc_sim.offline.site import OfflineSite
from rc_trial_manager.rollout import MonitorReport, RolloutInProgress

# The arm holds for this long before each call but the first, as it does at a site for a call.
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
    site: OfflineSite, relay: LocalRelay, after_tick: Callable[[int], None] = lambda _: None
) -> RolloutResult:
    """Runs the relay's policy on a started site. `after_tick` is given the steps so far."""
    run = _Run(site, relay)
    while not run.over:
        run.tick()
        after_tick(run.record.steps)
    detail = run.record.detail or site.monitor.stop_reason
    return RolloutResult(run.record, site.world.conditions_met(), detail)


class _Run:
    """Passes on what the bridge, the monitor and the trial manager would tell each other."""

    def __init__(self, site: OfflineSite, relay: LocalRelay) -> None:
        self._site = site
        self._relay = relay
        self._exchange = Exchange(self, len(site.robot.joints), site.now)
        self._call: tuple[int, int] | None = None  # its number and step, until it is answered
        self._ticks_to_wait = 0
        self.record = RolloutInProgress(id=secrets.token_hex(16), side='A')
        self.over = False
        self._exchange.on_relay(ToSite(ready=ToSite.Ready()))
        site.monitor.arm(self.record.id, relay.max_steps)
        self._pass_on_report()

    def tick(self) -> None:
        if self._call and not self._ticks_to_wait:
            call, self._call = self._call, None
            positions = self._site.monitor.watchdog.measured.copy()
            self._exchange.on_relay(self._relay.answer(*call, positions))
        self._site.tick()
        self._ticks_to_wait = max(self._ticks_to_wait - 1, 0)
        self._pass_on_report()

    def observe(self, call: int, step: int) -> None:
        self._call = call, step
        if call > 1:
            self._ticks_to_wait = round(CALL_SECONDS / self._site.period)

    def execute(self, chunk: robot_pb2.Chunk, first_step: int) -> None:
        site, mode = self._site, CHUNK_MODES[chunk.mode]
        names = site.robot.joint_names
        site.monitor.receive(
            Chunk(self.record.id, mode, names, chunk.values, first_step, site.now())
        )

    def finish(self, ending: Ending | None, detail: str) -> None:
        if ending:
            self.record = self.record.ended(ending, detail)
            self._site.monitor.disarm(self.record.id)

    def _pass_on_report(self) -> None:
        monitor = self._site.monitor
        fields = dict(monitor.report())
        queued = fields.pop('queued')
        assert isinstance(queued, int)
        report = MonitorReport.model_validate(fields | {'clamps': Clamps(**monitor.clamps())})
        armed = monitor.mode == Mode.ARMED
        if not armed:
            self._call = None
        self.over = bool(report.cause)
        self._exchange.on_monitor(armed=armed, ended=self.over, steps=report.steps, queued=queued)
        self.record = self.record.reported(report)
