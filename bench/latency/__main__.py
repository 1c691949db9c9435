"""Run the latency benchmarks, section by section."""

import signal
import tempfile
import time
from contextlib import closing
from importlib import import_module
from pathlib import Path

import click

from harness.lab import Lab

SECTIONS = ('nodes', 'round_trip', 'pixels', 'overlap')


@click.command()
@click.argument('sections', nargs=-1, type=click.Choice(SECTIONS))
def main(sections: tuple[str, ...]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its processes are ended
    with tempfile.TemporaryDirectory() as folder, closing(Lab(Path(folder))) as lab:
        lab.arena.start()
        for name in sections or SECTIONS:
            section = import_module(f'bench.latency.{name}')
            click.echo(f'## {name}: {section.__doc__}\n')
            started = time.perf_counter()
            section.run(lab)
            click.echo(f'({time.perf_counter() - started:.0f} s wall)\n')


if __name__ == '__main__':
    main()
