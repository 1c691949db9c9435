"""Keeps the user's word that a real SO-101's wrist has the model's zero, while it still holds.

From LeRobot 0.4.3, the zero of wrist_roll is wherever the wrist was held at calibration.
"""

import json
import math
import shlex
from collections.abc import Callable
from pathlib import Path

from rc_cli.deploy.config import SiteConfig
from rc_core.embodiment import Embodiment, Vector, load_embodiment
from rc_core.errors import UserError
from rc_core.verdicts import FAIL, OK, Verdict
from rc_embodiment_drivers.backends.so101_calibration import read_calibration

JOINT = 'wrist_roll'
_BACKENDS = ('feetech', 'ros2_control')
_MEND = (
    'If that is right, check again and answer yes, or add --confirm-wrist. If not, run '
    'lerobot-calibrate again, and when it asks for the middle of each range, point the gripper '
    'straight ahead with its moving jaw on top.'
)


def needs_confirming(config: SiteConfig) -> bool:
    if config.backend not in _BACKENDS:
        return False
    robot = load_embodiment(config.embodiment)
    return robot.name == 'so101' and JOINT in robot.joint_names


def _file(config: SiteConfig) -> Path:
    return config.folder / 'wrist_confirmed.json'


def calibration_in_use(config: SiteConfig) -> bytes:
    """Give all that decides the arm's zeros, in a form that changes only when they may have."""
    options = config.backend_options
    if config.backend == 'feetech':
        path, reading = Path(str(options['calibration'])).expanduser(), {}
    elif config.calibration:
        # Other values here mean another arm, or a launch with another file.
        keys = ('joint_states', 'joint_names', 'grippers')
        path, reading = config.calibration, {key: options.get(key) for key in keys}
    else:
        raise UserError(
            'the config does not name the calibration: add `calibration: PATH`, with the LeRobot '
            'file that so101.launch.py is given'
        )
    servos = {joint: servo.model_dump() for joint, servo in read_calibration(path).items()}
    return json.dumps({'servos': servos, **reading}, indent=2, sort_keys=True).encode()


def _is_confirmed(config: SiteConfig, calibration: bytes) -> bool:
    try:
        return _file(config).read_bytes() == calibration
    except OSError:
        return False


def unconfirmed(config: SiteConfig) -> str:
    """Say why the robot must not be armed, or nothing if it may be."""
    if not needs_confirming(config):
        return ''
    try:
        if _is_confirmed(config, calibration_in_use(config)):
            return ''
        cause = 'for this calibration'
    except UserError:
        cause = "because the arm's calibration cannot be read"
    check = shlex.join(['colosseum', 'site', 'check', str(config.path)])
    return f'the zero of {JOINT} is not confirmed {cause}: end the site, and run `{check}`'


def check_wrist(
    config: SiteConfig,
    robot: Embodiment,
    pose: Vector | None,
    drawing: Path,
    confirms: Callable[[str], bool],
) -> Verdict:
    """`pose` is None unless this very check has opened the arm and read it."""
    try:
        calibration = calibration_in_use(config)
    except UserError as error:
        return Verdict(FAIL, 'wrist', str(error), 'Until then, the robot cannot be armed.')
    if not _is_confirmed(config, calibration):
        text = f'the zero of {JOINT} is not confirmed, so the robot cannot be armed'
        if pose is None:
            mend = 'Check again, with the site stopped and every joint read.'
            return Verdict(FAIL, 'wrist', text, mend)
        posture = _posture(pose[robot.joint_names.index(JOINT)], drawing)
        if not confirms(f'{posture} Is the real wrist like that, to within 10 degrees?'):
            return Verdict(FAIL, 'wrist', text, f'{posture} {_MEND}')
        _file(config).write_bytes(calibration)
    return Verdict(OK, 'wrist', f'the zero of {JOINT} is confirmed for this calibration')


def _posture(angle: float, drawing: Path) -> str:
    degrees = round(math.degrees(angle))
    where = 'on top'
    if degrees:
        where = f"turned {abs(degrees)} degrees from the top toward the robot's own "
        where += 'left' if degrees > 0 else 'right'
    return (
        f'{JOINT} reads {degrees} degrees. So if the gripper pointed straight ahead, its moving '
        f'jaw would be {where}. {drawing} shows that jaw in orange, in the present pose.'
    )
