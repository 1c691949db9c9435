"""How well each scripted policy does on each simulated robot, without ROS."""

import subprocess
import sys

import click

SCENES = {'so101': 300, 'droid': 100, 'yam': 100, 'g1': 100}


@click.command()
@click.option('--scenes', type=int, help='For each policy, on every robot.')
def main(scenes: int | None) -> None:
    for embodiment, usual in SCENES.items():
        click.echo(f'## {embodiment}\n')
        options = ['--embodiment', embodiment, '--seeds', str(scenes or usual)]
        subprocess.run([sys.executable, '-m', 'rc_sim.rehearsal', *options], check=True)


if __name__ == '__main__':
    main()
