"""Runs policies in another Python environment, in a child process that speaks policy.proto.

A model's libraries seldom fit beside ROS: LeRobot needs NumPy 2, and Jazzy needs NumPy 1.
"""

import os
import shutil
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.json_format import MessageToDict, ParseDict

from rc_core.child_process import ChildError, ChildProcess
from rc_core.errors import UserError
from rc_core.proto.v1 import robot_pb2
from rc_core.proto.v1.policy_pb2 import FromPolicy, ToPolicy
from rc_core.wire import POSE_MODES, encode_frame, hand_messages, row_width
from rc_policy_sdk.policy import Chunk, Entry, Note, Observation, Robot, TooLateError
from rc_policy_sdk.sources import Source

_PATIENCE_SECONDS = 3600.0  # loading may download a tokenizer or a base model
_RELATIVE = (robot_pb2.Chunk.MODE_STEP, robot_pb2.Chunk.MODE_POSE_STEP)


def find_python(environment: str) -> str:
    """Takes an environment's folder, or its Python. A link is kept, for a venv's Python is one."""
    path = os.path.expanduser(environment)  # noqa: PTH111 - Path would drop a leading ./
    python = shutil.which(f'{path}/bin/python' if Path(path).is_dir() else path)
    if not python:
        raise UserError(f'{environment} is neither a Python nor the folder of an environment')
    return str(Path(python).absolute())


class Environment:
    """Makes entries whose policies run under another Python, which must have this SDK.

    One of them may be loaded at a time.
    """

    def __init__(self, environment: str) -> None:
        self._python = find_python(environment)
        self._child = ChildProcess('rc_policy_sdk.hosted', python=self._python)
        self._has_answered = False
        self._end = ''  # why the child is gone. A new one would know none of its entries

    def entries(self, source: Source) -> list[Entry]:
        return [
            Entry(load=partial(HostedPolicy, self, described.pop('number')), **described)
            for described in self.call('add_entries', asdict(source))
        ]

    def call(self, function: str, *arguments: object) -> Any:
        """Calls a function of `rc_policy_sdk.hosted`."""
        if self._end:
            raise UserError(self._end)
        try:
            answer = self._child.call(function, *arguments, seconds=_PATIENCE_SECONDS).result()
        except ChildError as error:
            self._end = f'{self._python} {error}'
            if not self._has_answered:
                self._end += '. It needs this SDK: `pip install ./no-ros` there, from the checkout'
            raise UserError(self._end) from None
        self._has_answered = True
        if 'error' in answer:
            raise UserError(answer['error'])
        return answer['result']

    def close(self) -> None:
        self._child.close()


class HostedPolicy:
    """Stands for a policy in another environment, to which it sends what an arena would."""

    def __init__(self, environment: Environment, number: int) -> None:
        self._environment = environment
        self._begun = False
        self._calls = 0
        self._mode = robot_pb2.Chunk.MODE_POSITION  # of its last chunk
        environment.call('load', number)

    def reset(self) -> None:
        if self._begun:
            self._begun = False
            self._send(ToPolicy(end=ToPolicy.End()))

    def __call__(self, observation: Observation) -> Chunk:
        if not self._begun:
            self._begun = True
            self._send(ToPolicy(begin=_write_begin(observation)))
        self._calls += 1
        for reply in self._send(ToPolicy(query=self._write_query(observation))):
            if reply.HasField('note'):
                note = reply.note
                observation.record(Note(note.text, note.input_tokens, note.output_tokens))
            elif reply.HasField('chunk'):
                self._mode = reply.chunk.mode
                return _read_chunk(reply.chunk, observation.robot)
        raise TooLateError('the policy gave up its call')

    def save_images(self, folder: Path) -> bool:
        """Saves the last images as a profile fitted them. Returns False if it has no profile."""
        return bool(self._environment.call('save_sent_images', str(folder.absolute())))

    def close(self) -> None:
        self._environment.call('unload')

    def _send(self, message: ToPolicy) -> list[FromPolicy]:
        answers = self._environment.call('answer', MessageToDict(message))
        replies = [ParseDict(answer, FromPolicy()) for answer in answers]
        for reply in replies:
            if reply.HasField('failure'):
                raise UserError(reply.failure.message.strip())
        return replies

    def _write_query(self, seen: Observation) -> ToPolicy.Query:
        seconds = seen.deadline - time.monotonic()
        tail = seen.tail
        return ToPolicy.Query(
            instruction=seen.instruction,
            observation=robot_pb2.Observation(
                call=self._calls,
                step=seen.step,
                positions=seen.positions.tolist(),
                images=[
                    robot_pb2.Image(camera=camera, jpeg=encode_frame(frame))
                    for camera, frame in seen.images.items()
                ],
                poses=seen.poses.ravel().tolist(),
                delay=seen.delay,
            ),
            seconds=seconds if np.isfinite(seconds) else 0,
            calls_left=seen.calls_left or 0,
            tail=None
            if tail is None
            else robot_pb2.Chunk(mode=self._mode, values=tail.ravel().tolist()),
        )


def _write_begin(seen: Observation) -> ToPolicy.Begin:
    robot = seen.robot
    numbers = {
        field.name: values
        for field in robot_pb2.Joint.DESCRIPTOR.fields
        if (values := getattr(robot, field.name, None)) is not None
    }
    return ToPolicy.Begin(
        robot=robot_pb2.Robot(
            embodiment=robot.embodiment,
            control_rate=robot.control_rate,
            joints=[
                {'name': name, 'kind': kind} | {key: values[i] for key, values in numbers.items()}
                for i, (name, kind) in enumerate(zip(robot.joint_names, robot.kinds, strict=True))
            ],
            cameras=[
                robot_pb2.Camera(name=name, height=frame.shape[0], width=frame.shape[1])
                for name, frame in seen.images.items()
            ],
            hands=hand_messages(robot.hands, np.array([hand.home for hand in robot.hands])),
        ),
        warm_up=seen.warm_up,
        max_steps=seen.max_steps or 0,
    )


def _read_chunk(chunk: robot_pb2.Chunk, robot: Robot) -> Chunk:
    columns = row_width(chunk, len(robot.joint_names), robot.pose_layout)
    rows = np.array(chunk.values).reshape(-1, columns)
    return Chunk(
        rows, relative=chunk.mode in _RELATIVE, done=chunk.done, poses=chunk.mode in POSE_MODES
    )
