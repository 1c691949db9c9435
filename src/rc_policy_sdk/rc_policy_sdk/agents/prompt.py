"""Writes what a model is told. It all comes from the robot's description, so it fits any robot."""

import base64
from collections.abc import Sequence

from rc_core.backend import Frame
from rc_core.wire import encode_frame
from rc_policy_sdk.agents.endpoint import Picture, Tool
from rc_policy_sdk.agents.moves import MAX_SECONDS
from rc_policy_sdk.policy import Observation, Robot

_UNITS = {
    'arm': 'radians',
    'finger': 'radians, open at home',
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


def system_prompt(robot: Robot) -> str:
    joints = '\n'.join(f'- {name}: {words}' for name, words in _joints(robot).items())
    return _RULES.format(embodiment=robot.embodiment, rate=robot.control_rate, joints=joints)


def tools(robot: Robot) -> list[Tool]:
    note = {'type': 'string', 'description': 'What you see, and why you do this.'}
    targets = {
        'type': 'object',
        'description': 'The absolute target of each joint to change. The others keep theirs.',
        'properties': {name: {'type': 'number'} for name in _joints(robot)},
    }
    seconds = {
        'type': 'number',
        'description': f'Up to {MAX_SECONDS}. Take at least this long, to move gently or to wait.'
        + (' A base velocity lasts this long, and needs it.' if 'base' in robot.kinds else ''),
    }
    move = {'note': note, 'targets': targets, 'seconds': seconds}
    ending = {'type': 'object', 'properties': {'note': note}}
    return [
        Tool(
            'move',
            'Move the named joints together, in a straight line in joint space, at a safe speed.',
            {'type': 'object', 'properties': move, 'required': ['targets']},
        ),
        Tool('done', 'The task is complete. The robot holds, and the trial ends.', ending),
        Tool('give_up', 'The task cannot be done. The robot holds, and the trial ends.', ending),
    ]


def state(observation: Observation) -> str:
    positions = zip(observation.robot.joint_names, observation.positions, strict=True)
    lines = ['Measured: ' + ', '.join(f'{name} {value:.3f}' for name, value in positions)]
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


def _joints(robot: Robot) -> dict[str, str]:
    """Those that can move: a site may keep a base standing still."""
    joints = zip(robot.joint_names, robot.kinds, robot.lower, robot.upper, robot.home, strict=True)
    return {
        name: f'{lower:.3f} to {upper:.3f}, home {home:.3f} ({_UNITS[kind]})'
        for name, kind, lower, upper, home in joints
        if lower < upper
    }
