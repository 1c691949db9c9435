"""Defines `colosseum`, which finds its commands in the folder `commands`."""

import importlib
import os
import pkgutil
from typing import Any

import click

from rc_cli import commands
from rc_core.cli import Group

# What the build without ROS leaves out.
_SITE_MODULES = {
    'av',
    'cryptography',
    'filelock',
    'flask',
    'psutil',
    'pyarrow',
    'python_calamine',
    'rc_embodiment_drivers',
    'rc_recorder',
    'rc_runtime',
    'rc_sim',
    'rclpy',
    'sqlite_utils',
    'supervisor',
}


class LazyGroup(Group):
    """Imports only the command that is run, so that `rank` never waits for ROS or gRPC."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            if error.name not in _SITE_MODULES:
                raise
            raise click.ClickException(
                f'this command needs {error.name}: install the full build, as the README shows'
            ) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        # Before NumPy loads. Our matrices are small, and on a busy computer BLAS's threads wait
        # for each other, which more than doubles a large fit's time.
        os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
        command: click.Command = importlib.import_module(f'{commands.__name__}.{cmd_name}').command
        return command


@click.group('colosseum', cls=LazyGroup)
@click.version_option(package_name='robocolosseum-ros')
def main() -> None:
    """Blinded A/B evaluation of robot policies."""
