"""Run the benchmarks one after another, each in its own process."""

import subprocess
import sys

import click

BENCHMARKS = (
    'latency',
    'control',
    'waiting',
    'guard',
    'response',
    'poses',
    'recording',
    'camera_shift',
    'loop',
    'simulation',
    'ranking',
    'intervals',
    'integrity',
    'arena',
    'pages',
    'faults',
)


@click.command()
@click.argument('names', nargs=-1, type=click.Choice(BENCHMARKS))
def main(names: tuple[str, ...]) -> None:
    failed = []
    for name in names or BENCHMARKS:
        click.echo(f'# {name}\n')
        if subprocess.run([sys.executable, '-m', f'bench.{name}'], check=False).returncode:
            failed.append(name)
    if failed:
        raise click.ClickException(f'failed: {", ".join(failed)}')


if __name__ == '__main__':
    main()
