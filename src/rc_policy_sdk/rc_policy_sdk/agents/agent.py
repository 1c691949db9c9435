"""Runs a language model as a policy: one call of the policy is one call of the model."""

import json
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Event

from rc_core.embodiment import Vector, load_embodiment
from rc_core.errors import UserError
from rc_core.models import parse, unknown
from rc_core.wire import warm_up_frame
from rc_policy_sdk.agents import moves, prompt
from rc_policy_sdk.agents.endpoint import (
    Endpoint,
    Picture,
    ProviderError,
    Reply,
    Request,
    UnavailableError,
)
from rc_policy_sdk.agents.hand_moves import HandMove, HandMoves
from rc_policy_sdk.policy import Chunk, Note, Observation, Robot, TooLateError
from rc_policy_sdk.profiles.profile import Profile

TURNS_WITH_IMAGES = 2
# For a call that comes with no deadline, as none from an arena does.
CALL_SECONDS = 120.0

_TOO_LATE = 'Not executed: your reply took too long, and the robot did not move.'
# A reply that a limit on tokens cuts off is no mistake, so the same call asks again.
_TRIES_WHEN_CUT_OFF = 3
_BE_BRIEF = 'Your last reply was cut off by a limit on its length. Answer more briefly.'
_CUT_OFF = 'Cut off by a limit on tokens, through no mistake of the model. The robot did not move.'


@dataclass(frozen=True, eq=False)
class _Targets:
    """Holds where the joints, and any hands, were last sent."""

    joints: Vector
    hands: Vector | None = None


@dataclass
class _Turn:
    """Holds what the model saw, said and was told in one call."""

    step: int
    start: _Targets  # those in force before it
    end: _Targets  # and after it, if its reply was executed
    state: str
    views: list[str | Picture]
    hands: HandMoves | None
    reply: str = ''
    result: str = ''


def probe(endpoint: Endpoint) -> Reply:
    """Or a wrong key, a typo or a model without eyes would be scored as failed trials."""
    parts = prompt.picture(warm_up_frame(64, 64)), 'This only tests the connection. Call done.'
    tools = prompt.tools(Robot.of(load_embodiment('so101')))
    request = Request('You control a robot.', parts, tools)
    try:
        return endpoint.ask(request, time.monotonic() + CALL_SECONDS, retries=2)
    except ProviderError as error:
        raise UserError(f'{endpoint.model} did not answer a test request: {error}') from None


class Agent:
    """Asks a model for each move. Each request is one message that retells the episode.

    No provider's own history, with its call ids and signed reasoning, has to survive the dropping
    of old images and late replies.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        cameras: Sequence[str],
        in_doubt: Event,
        profile: Profile | None = None,
    ) -> None:
        """`in_doubt` is set from a provider's error until a probe passes, for all of its slots."""
        self._endpoint = endpoint
        self._in_doubt = in_doubt
        self._cameras = cameras
        self._profile = profile  # with one, the model moves hands
        self._turns: list[_Turn] = []

    def reset(self) -> None:
        self._turns.clear()

    def __call__(self, observation: Observation) -> Chunk:
        if observation.warm_up:
            if self._in_doubt.is_set():
                probe(self._endpoint)
                self._in_doubt.clear()
            return Chunk(observation.positions)
        turn = self._open_turn(observation)
        reply = self._ask(observation, turn)
        said = [reply.text, *(f'{name}({arguments})' for name, arguments in reply.calls)]
        turn.reply = '\n'.join(filter(None, said))
        # Holding for a step hands the turn back, so the arena counts and times every call.
        joints, poses = turn.start.joints, bool(turn.hands)
        chunk = Chunk(turn.hands.hold(joints) if turn.hands else joints, poses=poses)
        try:
            if reply.cut_off:
                turn.result = _CUT_OFF
            elif (rows := self._act(reply, observation.robot, turn)) is None:
                chunk, turn.result = Chunk([], done=True), 'The trial ends.'
            else:
                chunk, turn.result = Chunk(rows, poses=poses), f'Moving for {len(rows)} steps.'
        except UserError as mistake:
            turn.result = f'Not executed: {mistake}.'
        text = f'{turn.state}\nModel: {turn.reply}\nResult: {turn.result}'
        observation.record(Note(text, reply.input_tokens, reply.output_tokens))
        return chunk

    def _open_turn(self, observation: Observation) -> _Turn:
        """Moves start from the last targets: from the measured ones, a gripper would let go."""
        if not self._turns:
            start = _Targets(moves.at_rest(observation.robot, observation.positions))
        elif observation.step > self._turns[-1].step:
            start = self._turns[-1].end
        else:
            # Every reply but a last one has a step, so this one was discarded.
            start, self._turns[-1].result = self._turns[-1].start, _TOO_LATE
            observation.record(Note(f'Result of the call before: {_TOO_LATE}'))
        hands = HandMoves(self._profile, observation, start.hands) if self._profile else None
        if hands:
            start = replace(start, hands=hands.start)
        if not self._turns:
            observation.record(Note(prompt.system_prompt(observation.robot, hands)))
        state, views = prompt.state(observation, hands), prompt.views(observation, self._cameras)
        self._turns.append(_Turn(observation.step, start, start, state, views, hands))
        for old in self._turns[:-TURNS_WITH_IMAGES]:
            old.views = []
        return self._turns[-1]

    def _ask(self, observation: Observation, turn: _Turn) -> Reply:
        parts: list[str | Picture] = [f'The task: {observation.instruction}']
        for number, each in enumerate(self._turns, 1):
            parts += [f'Turn {number}\n{each.state}', *each.views]
            if each is not turn:
                parts.append(f'You: {each.reply or "(nothing)"}\nResult: {each.result}')
        parts.append('Make your one tool call for this turn.')
        robot, deadline = observation.robot, observation.deadline
        request = Request(
            prompt.system_prompt(robot, turn.hands), parts, prompt.tools(robot, turn.hands)
        )
        if math.isinf(deadline):
            deadline = time.monotonic() + CALL_SECONDS
        try:
            for _ in range(_TRIES_WHEN_CUT_OFF - 1):
                reply = self._endpoint.ask(request, deadline)
                if not reply.cut_off:
                    return reply
                note = 'A reply was cut off by a limit on tokens, and the model is asked again.'
                observation.record(Note(note, reply.input_tokens, reply.output_tokens))
                request = replace(request, parts=[*parts, _BE_BRIEF])
            return self._endpoint.ask(request, deadline)
        except ProviderError as error:
            self._in_doubt.set()
            if not isinstance(error, UnavailableError):
                raise
            observation.record(Note(f'{turn.state}\nNo reply: {error}'))
            raise TooLateError(str(error)) from None

    def _act(self, reply: Reply, robot: Robot, turn: _Turn) -> Vector | None:
        """The rows of a move, or None to end the rollout. A mistake raises a UserError."""
        if reply.refused:
            raise UserError('that was a refusal; call give_up if you will not do this task')
        if len(reply.calls) != 1:
            raise UserError(f'make exactly one tool call, not {len(reply.calls)}')
        ((name, arguments),) = reply.calls
        if name in ('done', 'give_up'):
            return None
        if name != 'move':
            raise UserError(unknown('tool', name, ('move', 'done', 'give_up')))
        try:
            fields = json.loads(arguments)
        except (ValueError, RecursionError):
            raise UserError('the arguments were not valid JSON') from None
        if turn.hands:
            rows, joints, hands = turn.hands.plan(parse(HandMove, fields), turn.start.joints)
        else:
            rows = moves.plan(parse(moves.Move, fields), robot, turn.start.joints)
            joints, hands = rows[-1], None
        turn.end = _Targets(moves.at_rest(robot, joints), hands)
        return rows
