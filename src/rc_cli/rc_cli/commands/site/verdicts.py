"""Judges what was found at a site, and says how to mend it."""

from collections.abc import Iterator

import numpy as np

from rc_core.embodiment import Embodiment, Joint
from rc_core.readings import OUTSIDE_TOLERANCE
from rc_core.verdicts import FAIL, OK, WARN, Verdict
from rc_embodiment_drivers.cameras.feed import MAX_RATE
from rc_embodiment_drivers.findings import Findings

MIN_CAMERA_RATE = 5.0
# Two seconds of counting can be a few messages short.
_ENOUGH = 0.8


def judge_robot(found: Findings, robot: Embodiment, limited: Embodiment) -> Iterator[Verdict]:
    """`limited` is `robot` under the site's own limits."""
    if found.problem or found.positions is None:
        mend = "If that names no cure, check the robot's power, its software and backend_options."
        yield Verdict(FAIL, 'joints', found.problem, mend)
        return
    yield Verdict(OK, 'joints', f'all {len(robot.joints)} are read')
    pose = dict(zip(robot.joint_names, found.positions, strict=True))
    far = [j for j in robot.joints if _excess(j, pose[j.name]) > OUTSIDE_TOLERANCE]
    for joint in far:
        text = f'{joint.name} reads {pose[joint.name]:.3f}, far outside {_range(joint)}'
        yield Verdict(FAIL, 'units', text, _mend_units(joint, pose[joint.name]))
    if not far:
        listed = ', '.join(f'{name} {value:.2f}' for name, value in pose.items())
        yield Verdict(OK, 'units', f'plausible; compare with the robot itself: {listed}')
        outside = [joint for joint in limited.joints if _excess(joint, pose[joint.name]) > 0.01]
        for joint in outside:
            text = f'{joint.name} is at {pose[joint.name]:.3f}, outside {_range(joint)}'
            yield Verdict(WARN, 'pose', text, 'Home, in the panel, brings it back slowly.')
        if not outside:
            yield Verdict(OK, 'pose', 'within limits')
    yield from _judge_rates(found, robot.control_rate)


def _excess(joint: Joint, position: float) -> float:
    return 0.0 if joint.kind == 'base' else max(joint.lower - position, position - joint.upper)


def _range(joint: Joint) -> str:
    return f'{joint.lower:g} to {joint.upper:g}'


def _mend_units(joint: Joint, position: float) -> str:
    if joint.kind == 'gripper':
        return 'It must read 0 closed and 1 open: correct its two ends, or its calibration.'
    if abs(position) > 2 * np.pi and _excess(joint, np.radians(position)) <= 0:
        return 'That looks like degrees: the robot must report radians.'
    return 'Calibrate the robot, or correct the embodiment: their zero or sign differs.'


def _judge_rates(found: Findings, control_rate: float) -> Iterator[Verdict]:
    took = f'a reading takes {found.read_seconds * 1000:.1f} ms'
    if found.read_seconds > 0.25 / control_rate:
        mend = 'Connect the robot directly, without a hub, and close other programs.'
        yield Verdict(FAIL, 'rates', f'{took}: too long for {control_rate:g} Hz', mend)
    else:
        yield Verdict(OK, 'rates', took)
    for topic, rate in found.state_rates.items():
        text = f'{topic} comes at {rate:.0f} Hz'
        if rate < _ENOUGH * control_rate:
            yield Verdict(FAIL, 'rates', text, f'Publish it at {2 * control_rate:g} Hz or more.')
        else:
            yield Verdict(OK, 'rates', text)


def judge_cameras(found: Findings, useful_rate: float) -> Iterator[Verdict]:
    wanted = min(useful_rate, MAX_RATE)
    for name, camera in found.cameras.items():
        subject = f'camera {name}'
        if camera.problem or camera.size is None:
            mend = f'Plug it in or start its driver, and check cameras.{name}.'
            yield Verdict(FAIL, subject, camera.problem, mend)
            continue
        text = f'{camera.size[0]}x{camera.size[1]} at {camera.rate:.0f} Hz'
        if camera.rate >= _ENOUGH * wanted:
            yield Verdict(OK, subject, text)
        else:
            level = FAIL if camera.rate < MIN_CAMERA_RATE else WARN
            mend = 'Add light, lower its resolution, or give it a USB bus of its own.'
            yield Verdict(level, subject, f'{text}, short of {wanted:g} Hz', mend)


def judge_priority(found: Findings) -> Verdict:
    if found.real_time:
        return Verdict(OK, 'priority', 'the control loop may run in real time')
    return Verdict(
        WARN,
        'priority',
        'no real-time priority, so a busy computer may cause needless stops',
        'Add the line "YOUR_USER - rtprio 99" to /etc/security/limits.conf, and log in again.',
    )
