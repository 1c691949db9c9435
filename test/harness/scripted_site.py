"""A site's own journal, trial, uplink, exchange and relay stream, without ROS.

A scripted robot stands in for the driver and the safety monitor, so a site starts at once.
"""

import time
from collections import deque
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

import numpy as np

from rc_core.client.connection import open_channel
from rc_core.embodiment import load_embodiment
from rc_core.proto.v1 import robot_pb2, site_pb2
from rc_core.records import Clamps, Site, Task
from rc_core.wire import encode_frame, robot_message, warm_up_frame
from rc_policy_bridge.exchange import Exchange
from rc_policy_bridge.relay import RelayStream
from rc_trial_manager.journal import Journal
from rc_trial_manager.rollout import MonitorReport
from rc_trial_manager.trial import Trial
from rc_trial_manager.uplink import Uplink

SO101 = load_embodiment('so101')
STEP_SECONDS = 0.02
TASK = Task(instruction='count', difficulty=3, timeout_steps=9)

_FRAME = warm_up_frame(24, 32)
_ROBOT = robot_message(SO101, dict.fromkeys(SO101.cameras, _FRAME.shape))
_IMAGES = [robot_pb2.Image(camera=name, jpeg=encode_frame(_FRAME)) for name in SO101.cameras]


def counting_policy(signature, observation):
    """Each row holds the policy's signature, and the step that it is meant for."""
    rows = np.zeros((3, len(SO101.joints)))
    rows[:, 0], rows[:, 1] = signature, observation.step + np.arange(3)
    return rows


class ScriptedRobot:
    """The Robot of a Trial, and the Ports of its Exchange."""

    def __init__(self, arena, post):
        self.channel, self._post = open_channel(arena), post
        self.runner = self._exchange = self._stream = None
        self._id = self._set_id = self._armed_id = self._cause = ''
        self._queue, self._max_steps = deque(), 0
        self.rows = []  # what it has run since it was armed

    def load(self, rollout_id, ticket):
        self.unload()
        self._id = rollout_id
        self._exchange = Exchange(self, len(SO101.joints), time.monotonic, SO101.control_rate)
        opening = site_pb2.FromSite.Open(ticket=ticket, rollout_id=rollout_id, robot=_ROBOT)
        on_relay = self._exchange.on_relay
        self._stream = RelayStream(
            self.channel, opening, lambda m: self._post(partial(on_relay, m))
        )

    def set_scene(self, rollout_id, seed):
        self._set_id = rollout_id

    def arm(self, rollout_id, max_steps):
        self._armed_id, self._max_steps, self._cause = rollout_id, max_steps, ''
        self._queue, self.rows = deque(), []

    def disarm(self, rollout_id):
        if rollout_id == self._armed_id:
            self._cause = self._cause or 'disarmed'

    def unload(self):
        if self._exchange:
            self._exchange.end(None)

    def observe(self, call, step):
        home = SO101.vector('home')
        self._stream.send(
            robot_pb2.Observation(call=call, step=step, positions=home, images=_IMAGES)
        )

    def execute(self, chunk, first_step):
        """Unlike the safety monitor, it takes any chunk: one that came twice would show."""
        self._queue.extend(np.reshape(chunk.values, (-1, len(SO101.joints))).tolist())

    def finish(self, ending, detail):
        self._stream.close()
        self._exchange = None
        if ending:
            self._post(partial(self.runner.on_ending, self._id, ending, detail))

    def step(self):
        if self._queue and not self._cause:
            self.rows.append(self._queue.popleft())
            self._cause = 'budget' if len(self.rows) == self._max_steps else ''
        steps, armed = len(self.rows), not self._cause
        if exchange := self._exchange:
            if self._armed_id == self._id:
                exchange.on_monitor(
                    armed=armed, ended=not armed, steps=steps, queued=len(self._queue)
                )
            exchange.check_deadlines()
            ready = exchange.ready and self._set_id == self._id
            self.runner.on_bridge(self._id, exchange.calls, loaded=exchange.ready, ready=ready)
        if self._armed_id:
            report = MonitorReport(
                rollout_id=self._armed_id,
                steps=steps,
                cause=self._cause,
                detail='',
                clamps=Clamps(),
            )
            self.runner.on_monitor(report, armed)


class ScriptedSite:
    """It runs only within `turn`, on the caller's thread."""

    def __init__(self, folder, name, arena):
        self._posted = SimpleQueue()
        self.skipped = 0.0  # seconds that a test has put its clock forward by
        self.journal = Journal(folder)
        site = Site(
            name=name,
            journal_id=self.journal.id,
            embodiment=SO101.name,
            cameras=SO101.cameras,
            simulated=False,
        )
        self.robot = ScriptedRobot(arena, self._posted.put)
        self.trial = Trial(site, self.journal, self.robot, self._now)
        self.robot.runner = self.trial.runner
        self.uplink = Uplink(arena, site, self.journal, self.trial, self._posted.put, self._now)

    def turn(self):
        end = time.monotonic() + STEP_SECONDS
        with suppress(Empty):
            while (left := end - time.monotonic()) > 0:
                self._posted.get(timeout=left)()
        self.robot.step()
        self.trial.check_deadlines()
        self.uplink.pump()
        self.trial.runner.preload(may_load=self.uplink.may_preload)

    def close(self):
        self.robot.unload()
        self.robot.channel.close()
        self.uplink.close()
        self.journal.close()

    def _now(self):
        return time.monotonic() + self.skipped
