"""The peer: `python -m bench.arena.echo FOLDER`. TLS and gRPC as the arena's, and nothing else."""

import asyncio
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import grpc

from bench.arena.load import ROWS
from rc_arena.settings import read_settings
from rc_core.proto.v1.site_pb2 import FromSite, ToSite
from rc_core.wire import SERVER_OPTIONS


async def _answer(messages: AsyncIterator[FromSite], context: Any) -> None:
    async for message in messages:
        await context.write(ToSite(chunk={'call': message.observation.call, 'values': ROWS}))


async def main(folder: Path) -> None:
    settings = read_settings(folder)
    handler = grpc.stream_stream_rpc_method_handler(
        _answer, FromSite.FromString, ToSite.SerializeToString
    )
    server = grpc.aio.server(options=SERVER_OPTIONS)
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler('robocolosseum.v1.Sites', {'Rollout': handler})]
    )
    identity = Path(settings.key).read_bytes(), Path(settings.certificate).read_bytes()
    server.add_secure_port(settings.listen, grpc.ssl_server_credentials([identity]))
    await server.start()
    await server.wait_for_termination()


if __name__ == '__main__':
    asyncio.run(main(Path(sys.argv[1])))
