"""Sites and policies that speak the real protocol and do no other work, on one event loop."""

import asyncio
import math
import random
import secrets
import time
from collections import defaultdict
from collections.abc import Awaitable
from datetime import datetime, timezone
from typing import Any

import grpc

from harness.big_ledger import Member
from rc_core.embodiment import JointLimits, load_embodiment
from rc_core.proto.v1 import policy_pb2, policy_pb2_grpc, robot_pb2, site_pb2, site_pb2_grpc
from rc_core.proto.v1.policy_pb2 import FromPolicy
from rc_core.wire import CLIENT_OPTIONS, SITE_PROTOCOL, encode_frame, robot_message, warm_up_frame

DROID = load_embodiment('droid')
IMAGE_BYTES = 120_000
ROLLOUT_SECONDS = 15.0
SLOTS = 40  # of each policy, so that no site waits for one
SLOW_CALL = 3.0
ROWS = [0.0] * 8 * len(DROID.joints)

_ROBOT = robot_message(DROID, dict.fromkeys(DROID.cameras, (180, 320)))
_LIMITS = [joint.model_dump(include=set(JointLimits.model_fields)) for joint in DROID.joints]
# The relay reads only an image's header, so noise after a small picture makes up the weight.
_HEADER = encode_frame(warm_up_frame(180, 320))
_JPEG = _HEADER + random.randbytes(IMAGE_BYTES // len(DROID.cameras) - len(_HEADER))
_OBSERVATION = site_pb2.FromSite(
    observation=robot_pb2.Observation(
        positions=DROID.vector('home'),
        images=[robot_pb2.Image(camera=name, jpeg=_JPEG) for name in DROID.cameras],
    )
)
# How a slow policy signs its chunks, whose delay is not the arena's.
_SLOW_MODE = robot_pb2.Chunk.MODE_STEP


class Load:
    def __init__(self, address: str, authority: bytes) -> None:
        self.rate = 2.0  # each site's calls a second
        self.slow_policies: set[str] = set()
        self.seconds: defaultdict[str, list[float]] = defaultdict(list)  # by kind of call
        self._address, self._credentials = address, grpc.ssl_channel_credentials(authority)
        self._random = random.Random(0)

    def channel(self, address: str | None = None) -> grpc.aio.Channel:
        """With a connection of its own."""
        options = (*CLIENT_OPTIONS, ('grpc.use_local_subchannel_pool', 1))
        return grpc.aio.secure_channel(address or self._address, self._credentials, options)

    async def policy(self, member: Member, online: asyncio.Event) -> None:
        async with self.channel() as channel, asyncio.TaskGroup() as tasks:
            stub = policy_pb2_grpc.PoliciesStub(channel)
            for _ in range(SLOTS):
                tasks.create_task(self._slot(stub, member, online, tasks))

    async def site(self, member: Member, slow_address: str | None = None) -> None:
        """Pair after pair, with no time for the operator. A slow site's calls are not timed."""
        header = _header(member)

        def report(**body):
            return stub.Report(site_pb2.TrialReport(**body), metadata=header)

        me = site_pb2.Site(
            protocol=SITE_PROTOCOL,
            name=member.name,
            journal_id=secrets.token_hex(16),
            embodiment=DROID.name,
            cameras=DROID.cameras,
        )
        seconds = defaultdict(list) if slow_address else self.seconds
        claim = site_pb2.ClaimRequest(
            site=me, task={'instruction': 'open the drawer', 'difficulty': 5, 'timeout_steps': 800}
        )

        async def timed(kind: str, call: Awaitable[Any]) -> Any:
            started = time.perf_counter()
            reply = await call
            seconds[kind].append(time.perf_counter() - started)
            return reply

        async with self.channel(slow_address) as channel:
            stub = site_pb2_grpc.SitesStub(channel)
            watch = stub.Watch(me, metadata=header, wait_for_ready=True)
            await watch.read()
            # So that the sites are spread evenly over a pair from the start.
            lead = 0 if slow_address else self._random.uniform(0, 2 * ROLLOUT_SECONDS)
            while True:
                pair = await timed('claim', stub.Claim(claim, metadata=header))
                for side, ticket in zip('AB', pair.tickets, strict=True):
                    skipped = min(lead, ROLLOUT_SECONDS)
                    lead -= skipped
                    rollout_id = secrets.token_hex(16)
                    stream = stub.Rollout(metadata=header)
                    opening = {'ticket': ticket, 'rollout_id': rollout_id, 'robot': _ROBOT}
                    await stream.write(site_pb2.FromSite(open=opening))
                    await stream.write(site_pb2.FromSite())
                    assert (await stream.read()).HasField('ready')
                    await self._calls(stream, ROLLOUT_SECONDS - skipped, seconds)
                    stream.cancel()
                    attempt, score = self._reports(pair.id, side, rollout_id)
                    await report(attempt=attempt)
                    await timed('score', report(score=score))
                preference = self._random.choice('AB')
                closure = site_pb2.Closure(
                    assignment_id=pair.id, outcome='complete', preference=preference
                )
                await timed('submit', report(closure=closure))

    async def echo_site(self) -> None:
        async with self.channel() as channel:
            stream = site_pb2_grpc.SitesStub(channel).Rollout(wait_for_ready=True)
            await stream.wait_for_connection()
            await self._calls(stream, math.inf, self.seconds)

    async def _calls(self, stream: Any, duration: float, seconds: dict[str, list[float]]) -> None:
        """Timed from when each was due, so the wait for this event loop counts too."""
        now = time.perf_counter()
        due, end = now + self._random.random() / self.rate, now + duration
        while due < end:
            await asyncio.sleep(due - time.perf_counter())
            await stream.write(_OBSERVATION)
            reply = await stream.read()
            assert reply.HasField('chunk'), reply
            now = time.perf_counter()
            seconds['slow' if reply.chunk.mode == _SLOW_MODE else 'relay'].append(now - due)
            due = max(due + 1 / self.rate, now)

    def _reports(self, pair: str, side: str, rollout_id: str) -> tuple[Any, Any]:
        attempt = site_pb2.Attempt(
            id=rollout_id,
            assignment_id=pair,
            side=side,
            ending='budget',
            limits=_LIMITS,
            ended_at=datetime.now(timezone.utc).isoformat(),
        )
        progress = self._random.randrange(10) / 10
        return attempt, site_pb2.Score(assignment_id=pair, side=side, progress=progress)

    async def _slot(
        self, stub: Any, member: Member, online: asyncio.Event, tasks: asyncio.TaskGroup
    ) -> None:
        async def await_closure(pair: policy_pb2.PairKey) -> None:  # as the SDK does
            await stub.AwaitClosure(pair, metadata=_header(member))

        stream = stub.Serve(metadata=_header(member), wait_for_ready=True)
        entry = {'name': member.name, 'embodiment': DROID.name, 'action_space': 'joint_position'}
        await stream.write(FromPolicy(offer={'entries': [entry]}))
        async for message in stream:
            match message.WhichOneof('body'):
                case 'query':
                    chunk = robot_pb2.Chunk(call=message.query.observation.call, values=ROWS)
                    if message.query.seconds and member.name in self.slow_policies:
                        chunk.mode = _SLOW_MODE
                        await asyncio.sleep(SLOW_CALL)
                    await stream.write(FromPolicy(chunk=chunk))
                case 'begin':
                    if message.begin.warm_up:
                        tasks.create_task(await_closure(message.begin.pair))
                    await stream.write(FromPolicy(begun={}))
                case 'end':
                    await stream.write(FromPolicy(ended={}))
                case 'accepted':
                    online.set()


def _header(member: Member) -> tuple[tuple[str, str]]:
    return (('authorization', f'Bearer {member.token}'),)
