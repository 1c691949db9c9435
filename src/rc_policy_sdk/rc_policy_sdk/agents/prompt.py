"""Writes what a model is told. It all comes from the robot's description, so it fits any robot."""

import base64
from collections.abc import Sequence

from rc_core.backend import Frame
from rc_core.wire import encode_frame
from rc_policy_sdk.agents.endpoint import Picture, Tool
from rc_policy_sdk.agents.hand_moves import HandMoves
from rc_policy_sdk.agents.moves import MAX_SECONDS
from rc_policy_sdk.policy import Observation, Robot

_UNITS = {
    'arm': 'radians',
    'finger': 'radians',
    'gripper': '0 is closed and 1 is open',
    'base': 'a velocity of the whole robot, in m/s or rad/s',
}
_RULES = """\
You control a robot ({embodiment}) to carry out one task. A person watches, and scores the result.

Each turn you get its measured joint positions and its camera images, after a log of your earlier \
turns. Only the latest turns keep their images, so put what you must remember in your notes.
Answer with exactly one tool call. The robot holds still while you think. Every turn uses up one \
of your calls, even a mistake. Motion uses up steps, {rate:g} a second.

Move in small stages near objects, and check the images after each. Driving the robot into the \
table, an object or itself ends the trial with no score. When the task is complete, call done.

The joints:
{joints}"""
_HAND_RULES = (
    "You move the arms by their hands: {names}. A hand's pose is measured from {origin}, with x "
    'forward, y left and z up. A position is [x, y, z] in {lengths}. A rotation is {rotation}. '
    "In a move, a hand's position and rotation say {meaning}. A hand goes as near as it can to a "
    'pose that is out of reach.'
)
_ROTATIONS = {
    'roll_pitch_yaw': '[roll, pitch, yaw] about the fixed x, y and z axes',
    'intrinsic_xyz': 'three turns about its own x, y and z axes, in that order',
    'rotation_vector': 'its axis times its angle',
    'quaternion_xyzw': 'a quaternion [x, y, z, w]',
    'quaternion_wxyz': 'a quaternion [w, x, y, z]',
    'matrix_rows': 'the first two rows of its matrix, as six numbers',
    'matrix_columns': 'the first two columns of its matrix, as six numbers',
    'none': 'not yours to set',
}


def system_prompt(robot: Robot, hands: HandMoves | None = None) -> str:
    joints = '\n'.join(f'- {name}: {words}' for name, words in _joints(robot, hands).items())
    rules = _RULES.format(embodiment=robot.embodiment, rate=robot.control_rate, joints=joints)
    return f'{rules}\n\n{_hand_rules(robot, hands)}' if hands else rules


def tools(robot: Robot, hands: HandMoves | None = None) -> list[Tool]:
    note = {'type': 'string', 'description': 'What you see, and why you do this.'}
    targets = {
        'type': 'object',
        'description': 'The absolute target of each joint to change. The others keep theirs.',
        'properties': {name: {'type': 'number'} for name in _joints(robot, hands)},
    }
    seconds = {
        'type': 'number',
        'description': f'Up to {MAX_SECONDS}. Take at least this long, to move gently or to wait.'
        + (' A base velocity lasts this long, and needs it.' if 'base' in robot.kinds else ''),
    }
    move = {'note': note, 'targets': targets, 'seconds': seconds}
    ending = {'type': 'object', 'properties': {'note': note}}
    moving = Tool(
        'move',
        'Move the named joints together, in a straight line in joint space, at a safe speed.',
        {'type': 'object', 'properties': move, 'required': ['targets']},
    )
    if hands:
        moving = Tool(
            'move',
            'Move the named hands in straight lines, together with any joints, at a safe speed.',
            {'type': 'object', 'properties': {'note': note, 'hands': _hands(robot, hands), **move}},
        )
    return [
        moving,
        Tool('done', 'The task is complete. The robot holds, and the trial ends.', ending),
        Tool('give_up', 'The task cannot be done. The robot holds, and the trial ends.', ending),
    ]


def state(observation: Observation, hands: HandMoves | None = None) -> str:
    positions = zip(observation.robot.joint_names, observation.positions, strict=True)
    lines = ['Measured: ' + ', '.join(f'{name} {value:.3f}' for name, value in positions)]
    if hands:
        lines += hands.state()
    if observation.calls_left:
        lines.append(f'Calls left, with this one: {observation.calls_left}')
    if observation.max_steps:
        lines.append(f'Steps left: {observation.max_steps - observation.step}')
    return '\n'.join(lines)


def views(observation: Observation, cameras: Sequence[str]) -> list[str | Picture]:
    parts: list[str | Picture] = []
    for name in cameras or observation.images:
        parts += [f'Camera {name}:', picture(observation.images[name])]
    return parts


def picture(frame: Frame) -> Picture:
    return Picture(base64.b64encode(encode_frame(frame)).decode())


def _hand_rules(robot: Robot, hands: HandMoves) -> str:
    form = hands.form
    meaning = 'where it is to be, in that frame'
    if hands.relative or form.frame == 'hand':
        axes = "the hand's own axes" if form.frame == 'hand' else "that frame's axes"
        meaning = f'a change from where it is now, along {axes}'
    rotation = _ROTATIONS[form.rotation] + (f', in {form.angles}' if form.form.in_angles else '')
    rules = _HAND_RULES.format(
        names=', '.join(hand.name for hand in robot.hands),
        origin="each arm's own base" if form.origin == 'arm' else "the robot's base",
        lengths=form.lengths,
        rotation=rotation,
        meaning=meaning,
    )
    if any(len(hand.joints) < 6 for hand in robot.hands):
        rules += ' This arm has too few joints for every rotation, so the position comes first.'
    return rules


def _hands(robot: Robot, hands: HandMoves) -> dict[str, object]:
    sizes = {'position': 3, 'rotation': hands.form.form.size}
    parts = {
        name: {'type': 'array', 'items': {'type': 'number'}, 'minItems': size, 'maxItems': size}
        for name, size in sizes.items()
        if size
    }
    return {
        'type': 'object',
        'description': 'The position and rotation of each hand to move. What is left out stays.',
        'properties': {hand.name: {'type': 'object', 'properties': parts} for hand in robot.hands},
    }


def _joints(robot: Robot, hands: HandMoves | None) -> dict[str, str]:
    """Those that the model can move: a site may keep a base standing still."""
    solved = {name for hand in robot.hands for name in hand.joints} if hands else set()
    joints = zip(robot.joint_names, robot.kinds, robot.lower, robot.upper, robot.home, strict=True)
    return {
        name: f'{lower:.3f} to {upper:.3f}, home {home:.3f} ({_UNITS[kind]})'
        for name, kind, lower, upper, home in joints
        if lower < upper and name not in solved
    }
