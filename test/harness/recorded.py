"""Makes a rollout's finished recording with the recorder's own code, without a site."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from rclpy.serialization import serialize_message

from rc_core import clock
from rc_core.embodiment import load_embodiment
from rc_core.recordings import RECORDING_FILES
from rc_msgs.msg import ControlStep, DriverState, TrialState
from rc_recorder.blur_worker import advance
from rc_recorder.pending import PendingRecordings
from rc_recorder.recording_session import LEAD_OUT, Picture, ReceivedMessage, RecordingSession
from rc_runtime import topics
from rc_runtime.images import to_message


def shade_of_step(camera, step):
    """A plain grey picture, whose shade tells the step."""
    return np.full((48, 64, 3), 8 * step % 256, np.uint8)


def record_rollout(
    folder,
    rollout_id,
    sent,
    *,
    asked=None,
    measured=None,
    waits=None,
    embodiment='so101',
    picture=shade_of_step,
):
    """Write `folder/rollout_id`, with its MCAP and MP4 files, and return it.

    The positions have a row for each step. By default the policy asked for what was sent, and the
    arm is one step behind. `waits` gives the seconds of waiting before some steps, by their number.
    """
    robot, sent, waits = load_embodiment(embodiment), np.array(sent, float), waits or {}
    asked = sent if asked is None else np.array(asked, float)
    measured = np.vstack([sent[:1], sent[:-1]]) if measured is None else np.array(measured, float)
    trial = TrialState(
        phase=TrialState.RUNNING,
        rollout_id=rollout_id,
        side='A',
        embodiment=embodiment,
        cameras=list(robot.cameras),
        simulated=True,
    )
    driver = DriverState(
        simulated=True,
        calibrated_lower=robot.vector('lower').tolist(),
        calibrated_upper=robot.vector('upper').tolist(),
    )
    period, now = 1 / robot.control_rate, clock.now()

    def received(topic, message):
        return [ReceivedMessage(type(message), topic, now, serialize_message(message))]

    with tempfile.TemporaryDirectory() as site:
        with closing(RecordingSession(Path(site), PendingRecordings(), rendered=True)) as session:
            session.follow(trial, now)
            session.tick(trial, received(topics.DRIVER_STATE, driver), now)
            for number in range(len(sent)):
                now += period + waits.get(number, 0)
                for camera in robot.cameras:
                    image = serialize_message(to_message(picture(camera, number)))
                    session.see(camera, [Picture(image, now - period / 2)])
                step = ControlStep(
                    rollout_id=rollout_id,
                    step=number,
                    control_rate=float(robot.control_rate),
                    waited=float(waits.get(number, 0)),
                    joint_names=robot.joint_names,
                    measured=measured[number].tolist(),
                    asked=asked[number].tolist(),
                    sent=sent[number].tolist(),
                    clamps=[] if np.array_equal(asked[number], sent[number]) else ['speed'],
                )
                session.tick(trial, received(topics.CONTROL_STEPS, step), now)
            session.tick(None, [], now + 2 * LEAD_OUT)
        advance(made := Path(site) / rollout_id)
        (path := Path(folder) / rollout_id).mkdir(parents=True)
        for name in RECORDING_FILES:
            if len(sent) or (made / name).exists():
                shutil.copy(made / name, path)
    return path
