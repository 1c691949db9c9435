"""Works out the steps of a recording from release 0.1.0, which has no topic for them.

In that release a chunk ran whole, on consecutive ticks, and each tick sent one command. The safety
state that follows a command says how many steps have run, which ties the chunk to its commands.
"""

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rc_core.embodiment import Embodiment, load_embodiment
from rc_core.errors import UserError
from rc_core.playback.recording import Recording, stamp_of
from rc_core.playback.step import Step, StepList
from rc_core.recordings import NANOSECONDS
from rc_core.states import Cause, Mode

# A command that is further than this from its row was changed by a limit.
_ROUNDING = 1e-9
# Nanoseconds by which two topics' quickest deliveries may differ.
_SLACK = 2 * 10**6


@dataclass
class _Topic:
    """Holds one topic's messages in order, and when each was received and stamped."""

    messages: list[Any] = field(default_factory=list)
    received: list[int] = field(default_factory=list)
    stamped: list[int] = field(default_factory=list)

    @cached_property
    def sent(self) -> list[int]:
        """Return when each was sent, on the recorder's clock. A busy computer delays only some."""
        offset = min(map(operator.sub, self.received, self.stamped))
        return [stamp + offset for stamp in self.stamped]

    def index_at(self, time: int) -> int:
        """Return the index of the last message that was sent by then, or -1."""
        return bisect_right(self.sent, time) - 1


def inferred_steps(recording: Recording, robot: Embodiment | None) -> StepList:
    joints, chunks, commands, states = _topics(recording)
    if not all(topic.messages for topic in (joints, chunks, commands, states)):
        return StepList()
    robot = robot or load_embodiment(recording.metadata['embodiment'])
    if tuple(joints.messages[0].name) != robot.joint_names:
        raise UserError(f"the recording has other joints than {robot.name}'s")
    period, arm = NANOSECONDS / robot.control_rate, robot.mask('arm')
    steps: list[Step] = []
    last_time, last_index = states.sent[0], -1
    for number, index, row, relative in _rows_that_ran(chunks, commands, states):
        time, sent = commands.sent[index], commands.messages[index].values
        measured = joints.messages[max(joints.index_at(time), 0)].position
        asked = (row + np.where(arm & relative, measured, 0.0)).tolist()
        clamped = not np.allclose(sent, asked, rtol=0, atol=_ROUNDING)
        waited = 0.0 if index == last_index + 1 else max(time - last_time - period, 0) / NANOSECONDS
        steps.append(Step(number, time, waited, measured, asked, sent, relative, clamped, ()))
        last_time, last_index = time, index
    return StepList(robot.joint_names, robot.control_rate, steps, states.messages[-1].rollout.steps)


def _topics(recording: Recording) -> list[_Topic]:
    """Return the joint states, and this rollout's chunks, commands and safety states."""
    names = 'joint_states', 'policy_chunks', 'driver_commands', 'safety_state'
    topics = {name: _Topic() for name in names}
    for name, time, message in recording.messages(*names):
        if name == 'safety_state':
            owner, stamp = message.rollout, round(message.clock * NANOSECONDS)
        else:
            owner, stamp = message, stamp_of(message)
        if name == 'joint_states' or owner.rollout_id == recording.metadata['rollout_id']:
            topics[name].messages.append(message)
            topics[name].received.append(time)
            topics[name].stamped.append(stamp)
    return list(topics.values())


def _rows_that_ran(
    chunks: _Topic, commands: _Topic, states: _Topic
) -> Iterator[tuple[int, int, Any, bool]]:
    """Yield each step's number, its command's index, its row, and whether that is relative."""
    counts = [state.rollout.steps for state in states.messages]
    spent = states.messages[-1].rollout.cause == Cause.BUDGET
    done = 0
    for chunk in chunks.messages:
        first = chunk.first_step
        if not done <= first < counts[-1]:
            continue
        rows = np.reshape(chunk.values, (-1, len(chunk.joint_names)))[: counts[-1] - first]
        anchor = bisect_right(counts, first)
        last = commands.index_at(states.sent[anchor] + _SLACK)
        if last < 0 or counts[anchor] > first + len(rows):
            continue  # the recorder missed this chunk's run
        if states.messages[anchor].mode != Mode.ARMED and not spent:
            last -= 1  # that tick already braked
        done = first + len(rows)
        end = bisect_left(counts, done)
        if commands.index_at(states.sent[end] + _SLACK) < last + done - counts[anchor]:
            continue  # it missed a command, so the rest would go with the wrong rows
        for number, row in enumerate(rows, first):
            index = last + 1 + number - counts[anchor]
            if 0 <= index < len(commands.messages) and commands.messages[index].values:
                yield number, index, row, chunk.mode == 'step'
