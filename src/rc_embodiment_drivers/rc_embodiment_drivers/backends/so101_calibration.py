"""Reads LeRobot's calibration of an SO-101, and refuses one that no real arm can have."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from rc_core.errors import UserError
from rc_core.models import Model, parse
from rc_core.yaml_files import MAX_FILE_BYTES

LAST_TICK = 4095
# The least and the most degrees between each joint's two stops. A joint's zero is the middle of its
# travel, so a wrong travel is a wrong zero. Sound public calibrations lie within these.
TRAVEL_DEGREES = {
    'shoulder_pan': (190, 255),
    'shoulder_lift': (170, 235),
    'elbow_flex': (175, 220),
    'wrist_flex': (170, 235),
    'wrist_roll': (310, 350),
    'gripper': (80, 160),
}
_FULL_TURN_DEGREES = 350
# A travel that ends this many ticks from the seam, where 4095 turns to 0, may go on beyond it.
_SEAM_TICKS = 16
_OLD_FORMAT_KEYS = {'calib_mode', 'motor_names', 'start_pos', 'end_pos'}
_CURE = (
    'Run lerobot-calibrate again: start with every joint in the middle of its travel, and then '
    'move each joint to both of its stops'
)

_Tick = Annotated[int, Field(ge=0, le=LAST_TICK)]


class Servo(Model):
    """Holds one servo's entry in the calibration file, in encoder ticks."""

    id: Annotated[int, Field(ge=0, le=253)]
    drive_mode: Literal[0, 1]
    homing_offset: int
    range_min: _Tick
    range_max: _Tick


class _ArmServo(Servo):
    """Holds the entry of an arm joint, which may not be reversed."""

    # LeRobot never reverses these, and its two units would disagree on what that means.
    drive_mode: Literal[0]


class _Calibration(Model):
    """Holds the entries of all six servos."""

    shoulder_pan: _ArmServo
    shoulder_lift: _ArmServo
    elbow_flex: _ArmServo
    wrist_flex: _ArmServo
    wrist_roll: _ArmServo
    gripper: Servo


def read_calibration(path: Path) -> dict[str, Servo]:
    """Each joint's servo, in the embodiment's order. Every refusal says how to mend the file."""
    data = _read_json(path)
    source = f"{path} is not LeRobot's calibration of an SO-101"
    if not isinstance(data, dict):
        raise UserError(f'{source}: it lists no joints. {_CURE}')
    if _OLD_FORMAT_KEYS & data.keys():
        raise UserError(
            f"{path} is in LeRobot's old SO-100 format, which does not record the joints' travel. "
            'Calibrate the arm with lerobot-calibrate, from LeRobot 0.3 or later, and name the '
            'file that it saves'
        )
    try:
        servos: dict[str, Servo] = dict(parse(_Calibration, data, source))
    except UserError as error:
        raise UserError(f'{error}. {_CURE}') from None

    problems = []
    joints_by_id: dict[int, str] = {}
    for joint, servo in servos.items():
        if servo.id in joints_by_id:
            problems.append(f'{joints_by_id[servo.id]} and {joint} both have the id {servo.id}')
        joints_by_id[servo.id] = joint
        if problem := _travel_problem(joint, servo):
            ticks = f'ticks {servo.range_min} to {servo.range_max}'
            problems.append(f'the travel of {joint} ({ticks}) {problem}')
    if problems:
        raise UserError(f'{path}: {"; ".join(problems)}. {_CURE}')
    return servos


def _travel_problem(joint: str, servo: Servo) -> str:
    """Why no SO-101 has this travel, or nothing if it is sound."""
    degrees = round((servo.range_max - servo.range_min) * 360 / LAST_TICK)
    least, most = TRAVEL_DEGREES[joint]
    if degrees < 0:
        return 'runs backwards'
    if degrees > _FULL_TURN_DEGREES:
        # LeRobot gives wrist_roll the whole turn without measuring it.
        if joint == 'wrist_roll':
            return ''
        return f"is {degrees} degrees, because the joint crossed its encoder's seam"
    if servo.range_min < _SEAM_TICKS or servo.range_max > LAST_TICK - _SEAM_TICKS:
        return "ends on its encoder's seam, and not at the joint's stop"
    if not least <= degrees <= most:
        return f"is {degrees} degrees, but an SO-101's is {least} to {most} degrees"
    return ''


def _read_json(path: Path) -> object:
    advice = 'Name the file that lerobot-calibrate saved for this arm'
    try:
        # Not a device: reading the arm's port, named by mistake, would never end.
        if not path.is_file():
            raise UserError(f'{path}: no such file. {advice}')
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f'{path} is too large to be a calibration. {advice}')
        return json.loads(path.read_bytes(), object_pairs_hook=_refuse_repeated_keys)
    except OSError as error:
        raise UserError(f'{path}: {error.strerror}. {advice}') from None
    except (ValueError, RecursionError) as error:
        raise UserError(f'{path} is not valid JSON ({error}). {advice}') from None


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f'{key!r} is set twice')
        members[key] = value
    return members
