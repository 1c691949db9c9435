"""Load an arena that `colosseum arena run` started on a big ledger, and then its peer."""

import asyncio
import signal
import sys
import tempfile
from pathlib import Path

import click
import psutil

from bench.arena.load import Load
from bench.arena.meters import Stretch, measure, peak_megabytes
from bench.arena.running import LIMIT_MS, online, running, settle, show, started
from bench.latency.link import slow_link
from harness import big_ledger
from harness.founded import Founded
from harness.lab import COLOSSEUM
from rc_core.client.address import Address

LIMIT_MB = 1000
SLOW_SITES, SLOW_POLICIES, SLOW_BITS_A_SECOND = 8, 3, 250e3
STEP_SECONDS = 5.0
RATES = (3, 4, 5, 6, 8, 11, 16, 24)
# A server that delivers less of what is asked is saturated.
KEEPING_UP = 0.9

USUAL, SLOW, PEER = 'arena', 'arena, with slow sites and policies', 'bare gRPC echo'


async def climb(load: Load, server: psutil.Process) -> dict[int, Stretch]:
    """By the calls a second that were asked."""
    steps = {}
    for load.rate in RATES:
        await asyncio.sleep(1)
        asked = big_ledger.SITES * load.rate
        steps[asked] = await measure(load, server, STEP_SECONDS)
        if steps[asked].calls_a_second < KEEPING_UP * asked:
            break
    return steps


async def load_arena(
    load: Load, server: psutil.Process, members: big_ledger.Members, port: int, seconds: float
) -> tuple[dict[str, Stretch], dict[int, Stretch]]:
    sites, slow_sites = members.sites[: big_ledger.SITES], members.sites[big_ledger.SITES :]
    async with online(load, members.policies), running(map(load.site, sites)):
        await settle()
        stretches = {USUAL: await measure(load, server, seconds)}
        load.slow_policies = {member.name for member in members.policies[:SLOW_POLICIES]}
        with slow_link(port, SLOW_BITS_A_SECOND) as slow_port:
            async with running(load.site(s, f'127.0.0.1:{slow_port}') for s in slow_sites):
                stretches[SLOW] = await measure(load, server, seconds)
        load.slow_policies = set()
        await asyncio.sleep(3)
        return stretches, await climb(load, server)


async def load_peer(
    load: Load, server: psutil.Process, seconds: float
) -> tuple[Stretch, dict[int, Stretch]]:
    async with running(load.echo_site() for _ in range(big_ledger.SITES)):
        await settle()
        return await measure(load, server, seconds), await climb(load, server)


async def compare(arena: Founded, members: big_ledger.Members, seconds: float) -> list[str]:
    """Prints the figures, and returns the limits that they miss."""
    authority, log = Path(arena.settings.authority).read_bytes(), arena.folder / 'output'
    with (
        started([*COLOSSEUM, 'arena', 'run', arena.folder], log) as server,
        peak_megabytes(server) as memory,
    ):
        load, port = Load(arena.address, authority), Address.parse(arena.address).port
        stretches, steps = await load_arena(load, server, members, port, seconds)
    with started([sys.executable, '-m', 'bench.arena.echo', arena.folder], log) as server:
        stretches[PEER], peers_steps = await load_peer(
            Load(arena.address, authority), server, seconds
        )

    calls = [
        (
            name,
            kind,
            len(stretch.seconds[kind]),
            *(stretch.milliseconds(kind, p) for p in (50, 99, 100)),
        )
        for name, stretch in stretches.items()
        for kind in ('relay', 'claim', 'score', 'submit')
        if kind in stretch.seconds
    ]
    show(calls, ['server', 'call', 'count', 'median ms', 'p99 ms', 'longest ms'], '.1f')
    usual = 2 * big_ledger.SITES
    parts = 'server', 'busiest thread', 'workers', 'generator'
    rows = [
        (
            *(name, asked, round(step.calls_a_second), round(step.milliseconds('relay', 99))),
            *(step.cores.get(part, 0.0) for part in parts),
        )
        for name, more in ((USUAL, steps), (PEER, peers_steps))
        for asked, step in ({usual: stretches[name]} | more).items()
    ]
    show(
        rows,
        ['server', 'calls/s asked', 'served', 'p99 ms', *(f'cores: {p}' for p in parts)],
        '.2f',
    )
    show(memory.items(), ["the arena's processes", 'peak MB'], '.0f')
    missed = [
        f'{kind} in {name}'
        for name, kind, _, _, p99, _ in calls
        if p99 >= LIMIT_MS and name != PEER
    ]
    return missed + ['memory'] * (memory['together'] >= LIMIT_MB)


@click.command()
@click.option('--pairs', default=big_ledger.PAIRS, help='In the ledger at the start.')
@click.option('--seconds', default=30.0, help='Of each measurement at 2 calls a second.')
def main(pairs: int, seconds: float) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its processes are ended
    with tempfile.TemporaryDirectory() as folder:
        arena = Founded(Path(folder))
        sites = big_ledger.SITES + SLOW_SITES
        members = big_ledger.build(arena.settings.ledger, pairs, sites=sites)
        if missed := asyncio.run(compare(arena, members, seconds)):
            raise click.ClickException(f'over the limit: {"; ".join(missed)}')


if __name__ == '__main__':
    main()
