"""The `colosseum` command."""

import importlib
import pkgutil

import click

from rc_cli import commands
from rc_core.cli import Group


class LazyGroup(Group):
    """Imports only the command that is run, so that `rank` never waits for ROS or gRPC."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f'{commands.__name__}.{cmd_name}').command
        return command


@click.group('colosseum', cls=LazyGroup)
@click.version_option(package_name='robocolosseum-ros')
def main() -> None:
    """Blinded A/B evaluation of robot policies."""
