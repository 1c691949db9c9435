"""Runs the trial manager as a node, which takes the operator's commands and publishes the trial."""

import sqlite3
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from rc_core import clock
from rc_core.embodiment import Embodiment
from rc_core.errors import UserError
from rc_core.files import site_folder
from rc_core.models import parse
from rc_core.problems import BlockedError, not_running
from rc_core.records import MOST_SIDES, Ending, Site, Slip, Task
from rc_core.states import Phase
from rc_core.task_files import read_tasks
from rc_msgs import msg, srv
from rc_runtime import qos, topics
from rc_runtime.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from rc_runtime.latest import Latest
from rc_runtime.parameters import (
    declare,
    declare_arena,
    declare_embodiment,
    declare_home,
    declare_limits,
)
from rc_runtime.process import run_node
from rc_runtime.scheduling import Inbox, every
from rc_runtime.services import serve
from rc_runtime.tasks import task_message
from rc_trial_manager.journal import Journal, OperatorChoices
from rc_trial_manager.notices import unwritable
from rc_trial_manager.robot import RosRobot
from rc_trial_manager.state import trial_state
from rc_trial_manager.trial import Trial
from rc_trial_manager.uplink import Uplink

CHECK_PERIOD = 0.05
RECORDER_TIMEOUT = 3.0
MAX_NAME_CHARACTERS = 100


@dataclass(frozen=True)
class _Settings:
    """Holds the node's parameters."""

    limited: Embodiment
    home: Mapping[str, float]
    arena: str
    max_sides: int
    tasks: tuple[Task, ...]


def _declare_settings(node: Node) -> _Settings:
    limited = declare_limits(node, declare_embodiment(node))
    most = declare(node, 'max_sides', MOST_SIDES, 'The most sides that a trial may have.')
    if not 2 <= most <= MOST_SIDES:
        raise UserError(f'parameter max_sides must be from 2 to {MOST_SIDES}')
    listed = declare(node, 'tasks', '', 'A file of tasks to offer the operator, if any.')
    tasks = read_tasks(Path(listed)) if listed else ()
    return _Settings(limited, declare_home(node, limited), declare_arena(node), most, tasks)


class _RunningManager:
    """Serves the commands and publishes the state, once the site is known."""

    def __init__(self, node: Node, site: Site, settings: _Settings, journal: Journal) -> None:
        self._node = node
        self.site = site
        self._settings = settings
        self._rate = settings.limited.control_rate
        self._own_home = {joint.name: joint.home for joint in settings.limited.joints}
        self._journal = journal
        self._robot = RosRobot(node, site.simulated)
        self._trial = trial = Trial(site, journal, self._robot, clock.now)
        self._robot.runner = trial.runner
        self._uplink = Uplink(settings.arena, site, journal, trial, Inbox(node).post, clock.now)
        self._published: tuple[object, ...] = ()
        self._operator = journal.operator_choices()
        self._listed_tasks = [task_message(task) for task in settings.tasks]
        self._recent_tasks = [task_message(task) for task in journal.recent_tasks()]
        self._recorder = Latest(
            node, msg.RecorderState, topics.RECORDER_STATE, qos.STATE, RECORDER_TIMEOUT
        )

        self._states = node.create_publisher(msg.TrialState, topics.TRIAL_STATE, qos.STATE)
        self._heartbeat = node.create_publisher(Empty, topics.MANAGER_HEARTBEAT, qos.COMMAND)
        self._serve(srv.DefineTask, 'define_task', self._define_task)
        self._serve(srv.ClaimCard, 'claim_card', self._claim_card)
        self._serve(Trigger, 'confirm_scene', self._confirm_scene)
        self._serve(Trigger, 'start', self._start)
        self._serve(Trigger, 'finish', lambda _: trial.finish())
        self._serve(srv.ExplainStop, 'explain_stop', lambda r: trial.explain_stop(r.unsafe_motion))
        self._serve(srv.MarkUnsafe, 'mark_unsafe', lambda r: trial.mark_unsafe(r.rollout_id))
        self._serve(srv.ScoreSide, 'score', self._score)
        self._serve(srv.SubmitPair, 'submit', lambda r: trial.submit(r.preference, r.feedback))
        self._serve(srv.DropPair, 'drop_pair', lambda r: trial.drop(r.scene_lost, r.reason))
        self._serve_corrections()
        self._serve(srv.EndShift, 'end_shift', self._end_shift)
        self._follow_start_pose()
        every(node, CHECK_PERIOD, self._check)
        every(node, topics.HEARTBEAT_PERIOD, self._beat)

    def close(self) -> None:
        if self._trial.phase is Phase.RUNNING:
            self._trial.runner.interrupt(Ending.SITE_FAULT, 'the site was shut down')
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

    def _serve_corrections(self) -> None:
        trial = self._trial
        self._serve(
            srv.UndoFinish, 'undo_finish', lambda r: trial.retract(r.rollout_id, Slip.FINISH)
        )
        self._serve(
            srv.RetractUnsafe, 'retract_unsafe', lambda r: trial.retract(r.rollout_id, Slip.UNSAFE)
        )
        self._serve(
            srv.CorrectPreference,
            'correct_preference',
            lambda r: trial.correct_preference(r.assignment_id, r.preference),
        )
        self._serve(
            srv.StrikeScene, 'strike_scene', lambda r: trial.strike(r.assignment_id, r.reason)
        )

    def _end_shift(self, request: srv.EndShift.Request) -> None:
        self._uplink.end_shift(self._operator.name, unblind=request.unblind)

    def _define_task(self, request: srv.DefineTask.Request) -> None:
        task = parse(Task, request.task)
        if task.card:
            raise UserError("a card's trial is claimed with claim_card")
        if request.most_sides == 1:
            raise UserError(f'most_sides: a scene is laid out for 2 to {MOST_SIDES} sides')
        self._claim(task, request, request.most_sides or MOST_SIDES)

    def _claim_card(self, request: srv.ClaimCard.Request) -> None:
        for offered in self._uplink.require_online().cards:
            if offered.card.version == request.version:
                task = Task.of_card(offered.card, self._rate, request.practice)
                self._claim(task, request, request.most_sides or 1)
                return
        raise UserError('no campaign at this site has that card')

    def _claim(self, task: Task, request: Any, most_sides: int) -> None:
        if most_sides > MOST_SIDES:
            raise UserError(f'most_sides: a scene has {MOST_SIDES} sides at most')
        if len(request.operator_name) > MAX_NAME_CHARACTERS:
            raise UserError(f"an operator's name has {MAX_NAME_CHARACTERS} characters at most")
        if problem := self._require_recorder().problem:
            raise UserError(problem)
        task = task.settled(self._settings.limited, self._settings.home)
        # A trial whose pose is in contact could only be dropped. The robot's own home is clear.
        unproven = task.home != self._own_home
        name, most = request.operator_name, min(most_sides, self._settings.max_sides)
        self._uplink.claim(task, request.scripted, name, most_sides=most, wait=unproven)
        if unproven:
            self._robot.check_start_pose(task.home, partial(self._uplink.release_claim, task))
        if (choices := OperatorChoices(name, request.most_sides)) != self._operator:
            self._operator = choices
            # The claim stands even on a full disk, and only a restart would forget these.
            with suppress(sqlite3.Error):
                self._journal.save_operator_choices(choices)

    def _follow_start_pose(self) -> None:
        """Put the open trial's start pose in force, or else the site's."""
        assignment = self._trial.assignment
        pose = assignment.task.home if assignment else self._settings.home
        self._robot.use_start_pose(
            {name: pose.get(name, own) for name, own in self._own_home.items()}
        )

    def _confirm_scene(self, _: Trigger.Request) -> None:
        self._trial.require(Phase.PREPARING)
        self._follow_start_pose()
        self._robot.require_ready()
        self._uplink.require_online()
        self._trial.confirm_scene()

    def _start(self, _: Trigger.Request) -> None:
        assignment = self._trial.require(Phase.READY)
        self._robot.require_ready()
        recorder = self._require_recorder()
        rollout = self._trial.runner.rollout
        if rollout and recorder.rollout_id != rollout.id:
            raise UserError('the recorder is not ready yet: try again')
        measured = recorder.assignment_id == assignment.id
        self._trial.start(recorder.scene_difference if measured else ())

    def _require_recorder(self) -> msg.RecorderState:
        if (state := self._recorder.get()) is None:
            raise BlockedError(not_running('recorder'))
        return state

    def _score(self, request: srv.ScoreSide.Request) -> None:
        score = request.score
        self._trial.score(score.side, score.progress, score.success, list(score.conditions_met))

    def _check(self) -> None:
        trial = self._trial
        trial.check_deadlines()
        self._uplink.pump()
        self._follow_start_pose()
        trial.runner.preload(may_load=self._uplink.may_preload and self._robot.has_bridge)
        news = (trial.phase, trial.side, trial.notice, self._uplink.claiming, trial.assignment)
        if news != self._published:
            if trial.assignment is None:
                self._recent_tasks = [task_message(task) for task in self._journal.recent_tasks()]
            self._published = news
            self._states.publish(self._state())

    def _beat(self) -> None:
        self._heartbeat.publish(Empty())
        self._states.publish(self._state())

    def _state(self) -> msg.TrialState:
        state = trial_state(self.site, self._rate, self._trial, self._uplink)
        state.operator_name, state.most_sides = self._operator
        state.max_sides = self._settings.max_sides
        if self._trial.assignment is None:
            state.listed_tasks = self._listed_tasks
        state.recent_tasks = self._recent_tasks
        state.uploads_waiting = self._journal.uploads_waiting()
        state.trials_completed = self._journal.trials_completed()
        return state


class TrialManagerNode:
    """Waits for the driver, because only it knows whether these trials are real."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._settings = _declare_settings(node)
        self._name = declare(node, 'site', 'site', "This site's name at the arena.")
        folder = declare(node, 'data', str(site_folder(self._name)), "The journal's folder.")
        self._journal = Journal(Path(folder), self._settings.home)
        self._running: _RunningManager | None = None
        node.create_subscription(msg.DriverState, topics.DRIVER_STATE, self._on_driver, qos.STATE)
        publish_diagnostics(node, self._health)

    def close(self) -> None:
        if self._running:
            self._running.close()
        self._journal.close()

    def _on_driver(self, driver: msg.DriverState) -> None:
        embodiment = self._settings.limited
        if self._running is None:
            fields = {
                'name': self._name,
                'journal_id': self._journal.id,
                'embodiment': embodiment.name,
                'cameras': embodiment.cameras,
                'simulated': driver.simulated,
                'no_hands': embodiment.shape is None,
            }
            site = parse(Site, fields, 'site')
            self._running = _RunningManager(self._node, site, self._settings, self._journal)
        elif driver.simulated != self._running.site.simulated:
            raise UserError('a real and a simulated driver have both appeared in this namespace')

    def _health(self) -> Health:
        return self._running.health() if self._running else Health(WARN, 'waiting for the driver')


def main() -> None:
    run_node('trial_manager', TrialManagerNode)


if __name__ == '__main__':
    main()
