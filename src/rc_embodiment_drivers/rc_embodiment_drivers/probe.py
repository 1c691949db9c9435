"""Runs the probe node, which looks at a robot for `colosseum site check` and moves nothing."""

import math
import os
import statistics
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import JointState

from rc_core import clock
from rc_core.backend import Frame, RobotError, Simulation
from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_embodiment_drivers.camera import declare_cameras
from rc_embodiment_drivers.cameras.feed import Feed
from rc_embodiment_drivers.cameras.topic import TopicCamera
from rc_embodiment_drivers.driver import connect
from rc_embodiment_drivers.findings import CameraFindings, Findings
from rc_msgs.msg import DriverState
from rc_runtime import qos, topics
from rc_runtime.latest import Latest
from rc_runtime.parameters import declare, declare_embodiment
from rc_runtime.process import ros_node, use_real_time_priority

CONNECTING_TIME = 5.0
MEASURING_TIME = 2.0
_STATE_TIMEOUT = 1.0
_STALL = 0.1


def _save_labelled(path: Path, label: str, frame: Frame) -> None:
    # Above the picture, so that it hides none of it.
    banner = np.zeros((40, frame.shape[1], 3), np.uint8)
    cv2.putText(banner, label, (8, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255, 255, 255), 2)
    if not cv2.imwrite(str(path), np.vstack([banner, frame[..., ::-1]])):
        raise UserError(f'cannot write {path}')


class Probe:
    """Watches the robot and its cameras for a while, and writes down what it saw."""

    def __init__(self, node: Node, resources: ExitStack) -> None:
        self._node = node
        self._embodiment = embodiment = declare_embodiment(node)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self.frames: dict[str, Frame] = {}
        self._feeds = {
            name: Feed(embodiment.control_rate, partial(self.frames.__setitem__, name), clock.now)
            for name in embodiment.cameras
        }
        self._refusal = ''
        self._positions: Vector | None = None
        self._read_times: list[float] = []
        running = 'The site is running: listen to it, and open neither its robot nor its cameras.'
        listen = declare(node, 'running', False, running)
        self._read = self._listen() if listen else self._connect(resources)
        self._states = Counter(
            {s.topic_name: 0 for s in node.subscriptions if s.msg_type is JointState}
        )
        for topic in self._states:
            node.create_subscription(JointState, topic, partial(self._count, topic), qos.PULSE)

    def survey(self) -> Findings:
        deadline = clock.now() + CONNECTING_TIME
        while clock.now() < deadline:
            readable = not self._poll() or self._refusal
            if readable and not any(feed.problem for feed in self._feeds.values()):
                break
        start, states, problem = clock.now(), self._states.copy(), ''
        frames = {name: feed.frames for name, feed in self._feeds.items()}
        while (elapsed := clock.now() - start) < MEASURING_TIME:
            problem = self._poll() or problem
        use_real_time_priority(self._node)
        return Findings(
            problem=problem,
            positions=None if self._positions is None else tuple(self._positions),
            read_seconds=statistics.median(self._read_times or [0.0]),
            state_rates={t: (self._states[t] - count) / elapsed for t, count in states.items()},
            cameras={
                name: CameraFindings(
                    problem=feed.problem,
                    rate=(feed.frames - frames[name]) / elapsed,
                    size=self.frames[name].shape[1::-1] if name in self.frames else None,
                )
                for name, feed in self._feeds.items()
            },
            real_time=os.sched_getscheduler(0) == os.SCHED_FIFO,
        )

    def _poll(self) -> str:
        """As the driver does, twice a control period. Returns what went wrong."""
        period = 0.5 / self._embodiment.control_rate
        left, stalled = period, False
        while left > 0:
            start = clock.now()
            self._executor.spin_once(timeout_sec=left)
            took = clock.now() - start
            left -= took
            if took > _STALL and not stalled:
                # Catch up, or a stall of this process would make the robot look silent.
                left, stalled = period, True
        if self._read is None:
            return self._refusal
        start = clock.now()
        try:
            self._positions = self._read()
        except RobotError as error:
            return str(error)
        self._read_times.append(clock.now() - start)
        return ''

    def _count(self, topic: str, _: JointState) -> None:
        self._states[topic] += 1

    def _connect(self, resources: ExitStack) -> Callable[[], Vector] | None:
        for name, start in declare_cameras(self._node).items():
            resources.callback(start(self._feeds[name]).close)
        try:
            backend = connect(self._node, self._embodiment, read_only=True)
        except (UserError, RobotError) as error:
            self._refusal = str(error)
            return None
        resources.callback(backend.close)
        if isinstance(backend, Simulation):
            backend.stream_cameras(self._offer)
        return lambda: backend.read().positions

    def _offer(self, frames: Mapping[str, Frame]) -> None:
        for name, frame in frames.items():
            self._feeds[name].offer(frame.copy)

    def _listen(self) -> Callable[[], Vector]:
        node = self._node
        for name, feed in self._feeds.items():
            TopicCamera(node, node.resolve_topic_name(topics.camera(name)), feed)
        joints = Latest(node, JointState, topics.JOINT_STATES, qos.SENSOR, _STATE_TIMEOUT)
        driver = Latest(node, DriverState, topics.DRIVER_STATE, qos.STATE, math.inf)

        def read() -> Vector:
            if (state := driver.get()) and state.problem:
                raise RobotError(state.problem)
            if (pose := joints.get()) is None:
                raise RobotError("the running site's driver is silent, or in another ROS_DOMAIN_ID")
            if tuple(pose.name) != self._embodiment.joint_names:
                raise RobotError('the running site has another embodiment')
            return np.array(pose.position)

        return read


def main() -> None:
    with ros_node('probe') as node, ExitStack() as resources:
        folder = Path(declare(node, 'output', '.', 'Where findings.json and the pictures go.'))
        probe = Probe(node, resources)
        (folder / 'findings.json').write_text(probe.survey().model_dump_json())
        for name, frame in dict(probe.frames).items():
            _save_labelled(folder / f'{name}.jpg', name, frame)


if __name__ == '__main__':
    main()
