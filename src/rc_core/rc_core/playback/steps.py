"""Reads the control steps that ran in a recorded rollout."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rc_core.embodiment import Embodiment, Vector
from rc_core.playback.inferred_steps import inferred_steps
from rc_core.playback.recording import Recording, stamp_of
from rc_core.playback.step import Step, StepList
from rc_core.recordings import NANOSECONDS, STEPS_TOPIC

_TRUSTED_STEPS = 60


@dataclass(frozen=True)
class Steps:
    """Holds a row for each step that ran. A tick on which the arm waited or braked is no step.

    Positions are in SI, with a column for each joint.
    """

    joint_names: tuple[str, ...]
    control_rate: float  # steps a second; it may be 0 if no step ran
    numbers: NDArray[np.int64]  # counted from 0
    times: NDArray[np.int64]  # for `Recording.jpegs_at`
    seconds: Vector  # the same, from the start of the recording and of its video
    waited: Vector  # seconds for which the arm waited for its policy just before the step
    measured: Vector  # when the step began
    asked: Vector  # the policy's row, as positions
    sent: Vector  # by the safety monitor to the driver
    relative: NDArray[np.bool_]  # the row gave the arm's joints as steps from `measured`
    clamped: NDArray[np.bool_]  # a limit changed what was asked
    clamps: tuple[tuple[str, ...], ...]  # which limits, unless the steps are inferred
    inferred: bool  # worked out from other topics, as for a recording from release 0.1.0
    complete: bool  # no step is missing, through a crash of the recorder or through `most`

    def __len__(self) -> int:
        return len(self.numbers)


def read_steps(
    recording: Recording, most: float = math.inf, robot: Embodiment | None = None
) -> Steps:
    """Read a rollout's steps, and none of its pictures.

    With `most`, only so many are read, evenly spaced, which is enough for a plot. A recording from
    release 0.1.0 has only its robot's name, so one that is not shipped must be given as `robot`.
    """
    count = recording.count(STEPS_TOPIC)
    with recording.checked():
        if count:
            names, rate, steps, ran = _recorded_steps(recording, _stride(count, most))
        else:
            names, rate, steps, ran = inferred_steps(recording, robot)
            steps = steps[:: _stride(len(steps), most)]

        def column(field: str, kind: type) -> NDArray[Any]:
            return np.array([getattr(step, field) for step in steps], kind)

        def positions(field: str) -> Vector:
            values = column(field, float).reshape(len(steps), len(names))
            if not np.isfinite(values).all():
                raise ValueError(f'a position that was {field} is not finite')
            return values

        numbers, times = column('number', np.int64), column('time', np.int64)
        whole = np.array_equal(numbers, np.arange(ran))
        return Steps(
            joint_names=tuple(names),
            control_rate=rate,
            numbers=numbers,
            times=times,
            seconds=(times - recording.start) / NANOSECONDS,
            waited=column('waited', float),
            measured=positions('measured'),
            asked=positions('asked'),
            sent=positions('sent'),
            relative=column('relative', bool),
            clamped=column('clamped', bool),
            clamps=tuple(step.clamps for step in steps),
            inferred=not count,
            complete=whole and recording.metadata.get('complete') == 'true',
        )


def frame_rate(recording: Recording, steps: Steps) -> float:
    """Return the pictures for each second of steps, of the camera that has the fewest.

    It is at most the control rate. It reads every picture, but decodes none.
    """
    times: dict[str, list[int]] = {camera: [] for camera in recording.cameras}
    for camera, time, _ in recording.jpegs(recording.cameras):
        times[camera].append(time)
    if not times or not len(steps):
        return 0.0
    shown = (np.unique(np.searchsorted(each, steps.times, 'right')) for each in times.values())
    return steps.control_rate * min(map(len, shown)) / len(steps)


def _stride(count: int, most: float) -> int:
    return max(1, math.ceil(count / most))


def _recorded_steps(recording: Recording, every: int) -> StepList:
    rollout_id = recording.metadata['rollout_id']
    # Messages that a busy recorder got in one bunch may be stored in any order.
    heard = sorted(recording.messages(STEPS_TOPIC, every=every), key=lambda each: each[2].step)
    heard = [each for each in heard if each[2].rollout_id == rollout_id]
    if not heard:
        return StepList()
    _, received, messages = zip(*heard, strict=True)
    steps = []
    for time, step in zip(_times_sent(received, messages), messages, strict=True):
        positions = step.measured, step.asked, step.sent
        clamps = bool(step.clamps), tuple(step.clamps)
        steps.append(Step(step.step, time, step.waited, *positions, step.relative, *clamps))
    ran = len(steps)  # the file may also hold steps of the rollouts before and after
    if report := recording.last_report():
        ran = max(ran, report.steps)
    return StepList(messages[0].joint_names, messages[0].control_rate, steps, ran)


def _times_sent(received: Sequence[int], messages: Sequence[Any]) -> list[int]:
    """Take from each time of arrival what a busy computer added, or it would get a later picture.

    Only the next few stamps are trusted, since the date may change during a rollout.
    """
    stamps = np.array([stamp_of(message) for message in messages])
    delays = np.pad(received - stamps, (0, _TRUSTED_STEPS - 1), 'edge')
    least = sliding_window_view(delays, _TRUSTED_STEPS).min(axis=1)
    times: list[int] = np.maximum.accumulate(stamps + least).tolist()
    return times
