"""How fast a big arena's pages answer, and what their readers cost the relay's 124 sites."""

import asyncio
import json
import re
import signal
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import click
import numpy as np

from bench.arena.load import Load
from bench.arena.meters import measure
from bench.arena.running import LIMIT_MS, online, running, settle, show, started
from harness import big_ledger, wait_for
from harness.founded import Founded
from harness.lab import COLOSSEUM

PAGE_LIMIT_MS, PAGES_A_SECOND = 300, 20
_LIST = 'evaluations/droid/all/1.html'
PAGES = {
    'the boards': 'index.html',
    'a board': 'boards/droid/all/dcr-graded.html',
    'a board, as JSON': 'api/boards/droid/all/dcr-graded.json',
    'a policy': 'policies/droid/droid_vla_03.html',
    'integrity': 'integrity/droid.html',
    'evaluations': _LIST,
    'evaluations, page 2,500': 'evaluations/droid/all/2500.html',
    'evaluations, filtered': 'evaluations/droid/of-droid_vla_03/2.html?result=lost&difficulty=7',
    'evaluations, searched': f'{_LIST}?words=striped+towel+hesitated',
}
PEER = 'the board as a file, from http.server'

_open = build_opener(ProxyHandler({})).open


def fetch(url: str) -> bytes:
    with _open(url) as response:
        return response.read()


def is_up(url: str) -> bool:
    try:
        return bool(fetch(url))
    except HTTPError:
        return False


def read(urls: dict[str, str], duration: float) -> dict[str, list[float]]:
    """Milliseconds, by page."""
    taken, due = defaultdict(list), time.perf_counter()
    for _ in range(round(duration * PAGES_A_SECOND / len(urls))):
        for name, url in urls.items():
            time.sleep(max(0, due - time.perf_counter()))
            begun = time.perf_counter()
            fetch(url)
            taken[name].append(1000 * (time.perf_counter() - begun))
            due = begun + 1 / PAGES_A_SECOND
    return taken


def address_in(log: Path) -> str:
    return wait_for(lambda: re.search(r'http://[\d.:]+/', log.read_text()), 'an address')[0]


async def compare(arena: Founded, members: big_ledger.Members, seconds: float) -> list[str]:
    """Prints the figures, and returns the limits that they miss."""
    log, files = arena.folder / 'output', arena.folder / 'files'
    files.mkdir()
    peer = [sys.executable, '-um', 'http.server', 0, '--bind', '127.0.0.1', '-d', files]
    with (
        started([*COLOSSEUM, 'arena', 'run', arena.folder], log) as server,
        started(peer, files / 'output'),
        ProcessPoolExecutor(1, get_context('spawn')) as reader,
    ):
        address, begun = address_in(log), time.perf_counter()
        wait_for(lambda: is_up(address), 'the first snapshot', timeout=600)
        click.echo(f'The first snapshot took {time.perf_counter() - begun:.0f} s.\n')
        urls = {name: address + path for name, path in PAGES.items()}
        (first, *_) = json.loads(fetch(f'{address}api/{_LIST[:-4]}json'))['evaluations']
        urls['an evaluation'] = f'{address}evaluation/{first["id"]}.html'
        (files / 'board.html').write_bytes(fetch(urls['a board']))
        urls[PEER] = address_in(files / 'output') + 'board.html'
        reader.submit(read, urls, 1).result()

        load = Load(arena.address, Path(arena.settings.authority).read_bytes())
        async with online(load, members.policies), running(map(load.site, members.sites)):
            await settle()
            relay = {'no reader': await measure(load, server, seconds)}
            reading = asyncio.wrap_future(reader.submit(read, urls, seconds))
            relay[f'{PAGES_A_SECOND} pages a second'] = await measure(load, server, seconds)
            taken = await reading
    pages = [(name, len(ms), np.median(ms), max(ms)) for name, ms in taken.items()]
    show(pages, ['page', 'count', 'median ms', 'longest ms'], '.1f')
    calls = [(name, *(s.milliseconds('relay', p) for p in (50, 99))) for name, s in relay.items()]
    show(calls, ['the relay, with', 'median ms', 'p99 ms'], '.1f')
    slow = [name for name, *_, longest in pages if longest >= PAGE_LIMIT_MS]
    return slow + [f'the relay with {name}' for name, _, p99 in calls if p99 >= LIMIT_MS]


@click.command()
@click.option('--pairs', default=big_ledger.PAIRS, type=click.IntRange(55_000))
@click.option('--seconds', default=30.0, help='Of each measurement.')
def main(pairs: int, seconds: float) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its processes are ended
    with tempfile.TemporaryDirectory() as folder:
        arena = Founded(Path(folder), pages='127.0.0.1:0')
        members = big_ledger.build(arena.settings.ledger, pairs)
        if missed := asyncio.run(compare(arena, members, seconds)):
            raise click.ClickException(f'over the limit: {"; ".join(missed)}')


if __name__ == '__main__':
    main()
