"""A recording session that the test feeds by hand, on a clock of its own."""

import secrets
from contextlib import closing

import cv2
import pytest
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from skimage import data

from rc_core import clock
from rc_msgs.msg import TrialState
from rc_recorder.pending import PendingRecordings
from rc_recorder.recording_session import Picture, ReceivedMessage, RecordingSession
from rc_runtime import topics
from rc_runtime.images import to_message


class Set:
    def __init__(self, folder, rendered=False):
        self.folder, self.pending, self.now = folder, PendingRecordings(), 1000.0
        self.session = RecordingSession(folder, self.pending, rendered)
        self.trial = TrialState(assignment_id='pair', side='A', cameras=['front'])

    def start(self):
        self.trial.phase, self.trial.rollout_id = TrialState.RUNNING, secrets.token_hex(16)
        return self.folder / self.trial.rollout_id

    def tick(self, frame=None, moving=True):
        self.now += 0.1
        self.trial.steps += moving
        if frame is not None:
            self.session.see({'front': Picture(serialize_message(to_message(frame)), self.now)})
        self.session.follow(self.trial, self.now)
        joints = serialize_message(JointState(position=[self.now]))
        heard = ReceivedMessage(JointState, topics.JOINT_STATES, self.now, joints)
        self.session.tick(self.trial, [heard], self.now)

    def finish(self):
        self.trial.phase = TrialState.SCORING
        while self.session.capture:
            self.tick()
        while not self.pending.counts():
            self.pending.wait(0.01)

    def record(self, frames):
        path = self.start()
        for frame in frames:
            self.tick(frame)
        self.finish()
        return path


@pytest.fixture
def set_(tmp_path, monkeypatch):
    made = Set(tmp_path)
    monkeypatch.setattr(clock, 'now', lambda: made.now)
    with closing(made.session):
        yield made


@pytest.fixture(scope='session')
def scenery():
    return cv2.resize(data.rocket(), (320, 240), interpolation=cv2.INTER_AREA)
