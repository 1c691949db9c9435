"""The trial manager node: the operator's commands in, the trial's state out."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from rc_core import clock
from rc_core.errors import UserError
from rc_core.folders import site_folder
from rc_core.models import parse
from rc_core.records import Ending, Site, Task
from rc_msgs import msg, srv
from rc_runtime import qos, topics
from rc_runtime.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from rc_runtime.parameters import declare, declare_arena, declare_embodiment
from rc_runtime.process import run_node
from rc_runtime.scheduling import Inbox, every
from rc_runtime.services import serve
from rc_trial_manager.journal import Journal
from rc_trial_manager.notices import unwritable
from rc_trial_manager.robot import RosRobot
from rc_trial_manager.trial import PREPARING, READY, RUNNING, Trial
from rc_trial_manager.uplink import Uplink

CHECK_PERIOD = 0.05


class _Desk:
    """The running trial manager."""

    def __init__(self, node: Node, site: Site, rate: float, arena: str, journal: Journal) -> None:
        self._node = node
        self.site = site
        self._rate = rate
        self._journal = journal
        self._robot = RosRobot(node, site.simulated)
        self._trial = self._robot.trial = trial = Trial(site, journal, self._robot, clock.now)
        self._uplink = Uplink(arena, site, journal, trial, Inbox(node).post, clock.now)
        self._published: tuple[object, ...] = ()

        self._states = node.create_publisher(msg.TrialState, topics.TRIAL_STATE, qos.STATE)
        self._heartbeat = node.create_publisher(Empty, topics.MANAGER_HEARTBEAT, qos.COMMAND)
        self._serve(srv.DefineTask, 'define_task', self._define_task)
        self._serve(Trigger, 'confirm_scene', self._confirm_scene)
        self._serve(Trigger, 'start', self._start)
        self._serve(Trigger, 'finish', lambda _: trial.finish())
        self._serve(srv.ExplainStop, 'explain_stop', lambda r: trial.explain_stop(r.unsafe_motion))
        self._serve(srv.ScoreSide, 'score', self._score)
        self._serve(srv.SubmitPair, 'submit', lambda r: trial.submit(r.preference, r.feedback))
        self._serve(srv.DropPair, 'drop_pair', lambda r: trial.drop(r.scene_lost, r.reason))
        every(node, CHECK_PERIOD, self._check)
        every(node, topics.HEARTBEAT_PERIOD, self._beat)

    def close(self) -> None:
        if self._trial.phase == RUNNING:
            self._trial.interrupt(Ending.SITE_FAULT, 'the site was shut down')
        self._uplink.close()
        self._robot.close()

    def health(self) -> Health:
        values = {'phase': self._trial.phase, 'uploads waiting': self._journal.uploads_waiting()}
        if self._uplink.refused:
            return Health(ERROR, '; '.join(self._uplink.refused.values()), values)
        if self._uplink.demand is None:
            return Health(WARN, self._uplink.offline_reason, values)
        return Health(OK, self._trial.phase, values)

    def _serve(self, kind: Any, name: str, command: Callable[[Any], None]) -> None:
        def handle(request: Any) -> None:
            try:
                command(request)
            except sqlite3.Error as error:
                raise UserError(unwritable(error)) from None
            self._check()

        serve(self._node, kind, f'~/{name}', handle)

    def _define_task(self, request: srv.DefineTask.Request) -> None:
        self._uplink.claim(parse(Task, request.task), request.scripted)

    def _confirm_scene(self, _: Trigger.Request) -> None:
        self._trial.require(PREPARING)
        self._robot.require_ready()
        self._uplink.require_online()
        self._trial.confirm_scene()

    def _start(self, _: Trigger.Request) -> None:
        self._trial.require(READY)
        self._robot.require_ready()
        self._trial.start()

    def _score(self, request: srv.ScoreSide.Request) -> None:
        score = request.score
        self._trial.score(score.side, score.progress, score.success, list(score.conditions_met))

    def _check(self) -> None:
        trial = self._trial
        trial.check_deadlines()
        self._uplink.pump()
        news = (trial.phase, trial.side, trial.notice, self._uplink.claiming)
        if news != self._published:
            self._published = news
            self._states.publish(self._state())

    def _beat(self) -> None:
        self._heartbeat.publish(Empty())
        self._states.publish(self._state())

    def _state(self) -> msg.TrialState:
        trial, uplink = self._trial, self._uplink
        state = msg.TrialState(
            phase=msg.TrialState.CLAIMING if uplink.claiming else trial.phase,
            notice=trial.notice,
            side=trial.side or '',
            success_allowed=trial.success_allowed,
            site=self.site.name,
            embodiment=self.site.embodiment,
            cameras=self.site.cameras,
            control_rate=self._rate,
            simulated=self.site.simulated,
            arena_online=uplink.demand is not None,
            uploads_waiting=self._journal.uploads_waiting(),
            pairs_completed=self._journal.pairs_completed(),
        )
        if demand := uplink.demand:
            state.request = msg.PairRequest(
                embodiment=demand.embodiment,
                track=demand.track,
                simulated=demand.simulated,
                pairs=demand.pairs,
            )
        elif trial.assignment is None:
            state.notice = f'{trial.notice} Offline: {uplink.offline_reason}.'.strip()
        if assignment := trial.assignment:
            state.assignment_id = assignment.id
            state.task = msg.Task(**assignment.task.model_dump(mode='json'))
            state.steps = trial.rollout.steps if trial.rollout else 0
            state.seconds_left = (assignment.task.timeout_steps - state.steps) / self._rate
            state.scores = [
                msg.SideScore(**score.model_dump(mode='json', exclude={'assignment_id'}))
                for score in assignment.scores
            ]
        return state


class TrialManagerNode:
    """Waits for the driver, because only it knows whether these trials are real."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._embodiment = declare_embodiment(node)
        self._arena = declare_arena(node)
        self._name = declare(node, 'site', 'site', "This site's name at the arena.")
        folder = declare(node, 'data', str(site_folder(self._name)), "The journal's folder.")
        self._journal = Journal(Path(folder))
        self._desk: _Desk | None = None
        node.create_subscription(msg.DriverState, topics.DRIVER_STATE, self._on_driver, qos.STATE)
        publish_diagnostics(node, self._health)

    def close(self) -> None:
        if self._desk:
            self._desk.close()
        self._journal.close()

    def _on_driver(self, driver: msg.DriverState) -> None:
        embodiment = self._embodiment
        if self._desk is None:
            fields = {
                'name': self._name,
                'journal_id': self._journal.id,
                'embodiment': embodiment.name,
                'cameras': embodiment.cameras,
                'simulated': driver.simulated,
            }
            site = parse(Site, fields, 'site')
            self._desk = _Desk(
                self._node, site, embodiment.control_rate, self._arena, self._journal
            )
        elif driver.simulated != self._desk.site.simulated:
            raise UserError('a real and a simulated driver have both appeared in this namespace')

    def _health(self) -> Health:
        return self._desk.health() if self._desk else Health(WARN, 'waiting for the driver')


def main() -> None:
    run_node('trial_manager', TrialManagerNode)


if __name__ == '__main__':
    main()
