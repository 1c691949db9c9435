"""Run the ranking benchmarks, section by section."""

import importlib
import time

import click

from bench.ranking.common import Settings, cpu_seconds

SECTIONS = ('real', 'compare', 'flaws', 'efficiency', 'hours', 'scale', 'refit', 'accuracy')


@click.command()
@click.argument('sections', nargs=-1, type=click.Choice(SECTIONS))
@click.option('--seed', default=0, help='Another set of simulated arenas.')
@click.option('--effort', default=1.0, help='Scale the number of arenas.')
def main(sections: tuple[str, ...], seed: int, effort: float) -> None:
    for name in sections or SECTIONS:
        section = importlib.import_module(f'bench.ranking.{name}')
        click.echo(f'## {name}: {section.__doc__}\n')
        wall, cpu = time.perf_counter(), cpu_seconds()
        section.run(Settings(seed, effort))
        click.echo(f'({time.perf_counter() - wall:.0f} s wall, {cpu_seconds() - cpu:.0f} s CPU)\n')


if __name__ == '__main__':
    main()
