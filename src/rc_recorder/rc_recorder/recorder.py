"""Runs the recorder node. It only listens, so nothing that moves the robot ever waits for it."""

import os
from pathlib import Path

import cv2
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image, JointState

from rc_core import clock
from rc_core.files import site_folder
from rc_msgs.msg import ActionChunk, DriverState, RecorderState, SafetyState, TrialState
from rc_msgs.srv import NameScene
from rc_recorder import disk
from rc_recorder.blur_queue import BlurQueue
from rc_recorder.capture import FRAME_RATE
from rc_recorder.pending import PendingRecordings
from rc_recorder.recording_session import Picture, ReceivedMessage, RecordingSession
from rc_recorder.scene_keeper import SceneKeeper
from rc_recorder.upload_gate import UploadGate
from rc_recorder.uploads import Uploads
from rc_runtime import qos, topics
from rc_runtime.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from rc_runtime.parameters import declare, declare_arena, declare_embodiment
from rc_runtime.polling import Polled
from rc_runtime.process import run_node
from rc_runtime.recording_files import Stage, recordings_folder
from rc_runtime.scheduling import every
from rc_runtime.services import serve

# Behind the site's other nodes, and far ahead of the blurring.
NICENESS = 3
STATE_PERIOD = 0.3
MANAGER_TIMEOUT = 5.0

# These hold some seconds of messages. Publishers keep only their last, so none ever waits for us.
_STREAM = QoSProfile(depth=500, reliability=ReliabilityPolicy.RELIABLE)
_LATCHED = QoSProfile(
    depth=100, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
)
_RECORDED = (
    (JointState, topics.JOINT_STATES, _STREAM),
    (ActionChunk, topics.POLICY_CHUNKS, _STREAM),
    (ActionChunk, topics.DRIVER_COMMANDS, _STREAM),
    (SafetyState, topics.SAFETY_STATE, _LATCHED),
    (DriverState, topics.DRIVER_STATE, _LATCHED),
)


class RecorderNode:
    """Feeds the site's topics to the recording session, and publishes the recorder's state."""

    def __init__(self, node: Node) -> None:
        self._node = node
        os.nice(NICENESS)
        cv2.setNumThreads(0)
        embodiment = declare_embodiment(node)
        cameras = embodiment.cameras
        data = declare(node, 'data', str(site_folder('site')), "The site's folder.")
        rendered = declare(
            node, 'rendered', False, 'Whether the simulator draws every frame, so none has a face.'
        )
        demonstrations = declare(
            node, 'demonstrations', '', 'A LeRobot dataset that was recorded with these cameras.'
        )
        self._folder = folder = recordings_folder(Path(data).absolute())
        self._problem = disk.problem(folder)
        self._earlier: list[Path] | None = list(folder.glob('[!.]*'))
        self._pending = PendingRecordings()
        self._session = RecordingSession(folder, self._pending, rendered)
        self._scenes = scenes = SceneKeeper(
            folder, embodiment.name, rendered, lambda: self._session.live(cameras, clock.now())
        )
        if demonstrations:
            scenes.read_demonstrations(Path(demonstrations), cameras)
        self._blur_queue = BlurQueue(folder, self._pending)
        self._uploads = Uploads(declare_arena(node), folder, self._pending)

        self._trial: TrialState | None = None
        self._trial_at = clock.now()
        self._upload_gate = UploadGate()
        self._state, self._published_at = RecorderState(), 0.0
        self._trials = Polled(node, TrialState, topics.TRIAL_STATE, _LATCHED)
        self._streams = [
            (kind, topic, Polled(node, kind, topic, profile, raw=True))
            for kind, topic, profile in _RECORDED
        ]
        self._cameras = {
            name: Polled(node, Image, topics.camera(name), qos.SENSOR, raw=True) for name in cameras
        }
        self._states = node.create_publisher(RecorderState, topics.RECORDER_STATE, qos.STATE)
        serve(node, NameScene, '~/save_scene', lambda request: scenes.save(request.name))
        serve(node, NameScene, '~/recall_scene', self._recall_scene)
        every(node, 1 / FRAME_RATE, self._tick)
        publish_diagnostics(node, self._health)

    def close(self) -> None:
        self._pending.close()
        self._session.close()
        self._scenes.close()
        self._blur_queue.close()
        self._uploads.close()

    def _recall_scene(self, request: NameScene.Request) -> None:
        self._tick()  # the panel asks as soon as it hears of the trial
        self._scenes.recall(request.name)

    def _tick(self) -> None:
        now, session = clock.now(), self._session
        news = [trial for trial, _ in self._trials.take()]
        if any(trial and trial.phase != trial.IDLE for trial in (self._trial, *news)):
            session.see(self._newest_pictures())
        for trial in news:
            self._hear(trial, now)
        silent = now - self._trial_at > MANAGER_TIMEOUT
        if silent:
            self._trial = None
        trial = self._trial
        # Only now is it known whether the last run's open recording goes on.
        if self._earlier is not None and (trial or silent):
            open_now = session.capture.path if session.capture else None
            self._blur_queue.start([path for path in self._earlier if path != open_now])
            self._earlier = None
        heard = [
            ReceivedMessage(kind, topic, at, message)
            for kind, topic, stream in self._streams
            for message, at in stream.take()
        ]
        session.tick(trial, heard, now)
        self._scenes.tick(now)
        self._uploads.allowed = self._upload_gate.is_free(trial, now)
        self._publish(now)

    def _newest_pictures(self) -> dict[str, Picture]:
        pictures = {}
        for name, camera in self._cameras.items():
            for message, at in camera.take():
                pictures[name] = Picture(message, at)
        return pictures

    def _hear(self, trial: TrialState, now: float) -> None:
        last, self._trial, self._trial_at = self._trial, trial, now
        if trial.arena_online and not (last and last.arena_online):
            self._uploads.reconnected()
        self._session.follow(trial, now)
        self._scenes.follow(trial, now)

    def _publish(self, now: float) -> None:
        due = now - self._published_at >= STATE_PERIOD
        if due:
            self._problem = disk.problem(self._folder)
        session, counts = self._session, self._pending.counts()
        notices = session.notice, self._scenes.notice, self._blur_queue.notice, self._uploads.notice
        state = RecorderState(
            folder=str(self._folder),
            problem=self._problem,
            notice=' '.join(filter(None, notices)),
            rollout_id=self._trial.rollout_id if self._trial else '',
            to_blur=counts[Stage.UNFINISHED] + counts[Stage.TO_BLUR],
            to_upload=counts[Stage.TO_UPLOAD],
            kept_back=counts[Stage.KEPT_BACK],
        )
        self._scenes.describe(state)
        for field in ('problem', 'notice'):
            text = getattr(state, field)
            if text and text != getattr(self._state, field):
                self._node.get_logger().warning(text)
        if due or state != self._state:
            self._state, self._published_at = state, now
            self._states.publish(state)

    def _health(self) -> Health:
        state = self._state
        values = {name: getattr(state, name) for name in ('to_blur', 'to_upload', 'kept_back')}
        if state.problem:
            return Health(ERROR, state.problem, values)
        if state.notice:
            return Health(WARN, state.notice, values)
        return Health(OK, 'recording' if self._session.capture else 'ready', values)


def main() -> None:
    run_node('recorder', RecorderNode)


if __name__ == '__main__':
    main()
