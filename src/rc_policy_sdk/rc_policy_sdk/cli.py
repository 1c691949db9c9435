"""Defines the `colosseum-policy` command."""

import logging
from functools import partial
from itertools import zip_longest
from pathlib import Path

import click

from rc_core.cli import Group
from rc_core.client.connection_check import ANSWER_SECONDS, check_connection, connected
from rc_core.datasets.listings import describe
from rc_core.datasets.manifests import Manifest, megabytes
from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_core.proto.v1.policy_pb2 import CreditsRequest, Order
from rc_core.proto.v1.policy_pb2_grpc import PoliciesStub
from rc_core.verdicts import FAIL
from rc_core.wire import DEFAULT_ARENA
from rc_policy_sdk.check.demonstrated import dataset_range, start_pose_note
from rc_policy_sdk.check.report import check_entry
from rc_policy_sdk.check.scenes import INSTRUCTION, Scene
from rc_policy_sdk.check.task_options import pose_option, timeout_option
from rc_policy_sdk.demonstrations import download, list_cards
from rc_policy_sdk.serving import serve_entries
from rc_policy_sdk.sources import Source, source_options

arena_option = click.option(
    '--arena',
    default=DEFAULT_ARENA,
    show_default=True,
    metavar='FILE',
    help="Your invitation, or a single lab's HOST:PORT.",
)


@click.group('colosseum-policy', cls=Group)
def main() -> None:
    """Check a robot policy, and offer it to an arena."""


@main.command('serve')
@source_options
@arena_option
@click.option('--capacity', default=1, show_default=True, help='Episodes that it runs at once.')
@click.option(
    '--show-errors',
    is_flag=True,
    help='Log a failure at once, not when its pair is closed. Unblinds whoever sees the log.',
)
def serve_command(source: Source, arena: str, capacity: int, show_errors: bool) -> None:
    """Serve a policy until Ctrl-C. It dials out, so no port is opened."""
    entries = source.entries(capacity)
    if not source.named:
        raise UserError('give --name, its name on the leaderboard')
    log = logging.getLogger('rc_policy_sdk')
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    serve_entries(entries, arena=arena, capacity=capacity, show_errors=show_errors)


@main.command('check')
@source_options
@click.option('--instruction', default=INSTRUCTION, show_default=True)
@pose_option
@timeout_option
@click.option(
    '--dataset',
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The LeRobot dataset to compare the start pose with. Else a checkpoint's own statistics.",
)
@click.option(
    '--photo', 'photos', multiple=True, metavar='CAMERA=FILE', help='Send it, not a drawn scene.'
)
@click.option(
    '--out',
    type=click.Path(file_okay=False, path_type=Path),
    default='colosseum-check',
    show_default=True,
    help='Where to save the images as the model received them.',
)
# So that `serve` can be changed to `check` in any command line.
@click.option('--arena', hidden=True, expose_value=False)
@click.option('--capacity', hidden=True, expose_value=False)
@click.option('--show-errors', is_flag=True, hidden=True, expose_value=False)
def check_command(
    source: Source,
    instruction: str,
    pose: str | None,
    timeout: float | None,
    dataset: Path | None,
    photos: tuple[str, ...],
    out: Path,
) -> None:
    """Send a policy a few observations, with no arena, and report likely mistakes."""
    entries = source.entries()
    if dataset:
        ranges: list[Vector | None] = [dataset_range(dataset)] * len(entries)
    else:
        ranges = [checkpoint.state_range() for checkpoint in source.checkpoints()]
    passed = []
    for entry, states in zip_longest(entries, ranges):
        robot, note = source.robot(entry), ''
        scene = Scene.of(entry, robot, instruction, pose, photos, timeout)
        if states is not None:
            note = start_pose_note(robot, scene.poses[0], source.read_profile(), states)
        passed.append(check_entry(entry, scene, out, click.echo, note))
    if not all(passed):
        raise SystemExit(1)


@main.command('check-arena')
@arena_option
def check_arena_command(arena: str) -> None:
    """Try the way to the arena, and name the layer that fails. Nothing is offered."""
    verdicts = list(check_connection(arena, 'policy'))
    click.echo('\n'.join(map(str, verdicts)))
    if verdicts[-1].level == FAIL:
        raise SystemExit(1)


@main.command('credits')
@arena_option
@click.option(
    '--spend',
    type=(click.IntRange(1, 2**32 - 1), str),
    metavar='N POLICY',
    help='Order N extra comparisons of your policy (NAME or NAME@REVISION), for a credit each.',
)
@click.option('--embodiment', help="That policy's robot, with --spend.")
def credits_command(arena: str, spend: tuple[int, str] | None, embodiment: str | None) -> None:
    """Show your organisation's credits in a shared arena, or spend some."""
    if bool(spend) != bool(embodiment):
        raise UserError('--spend and --embodiment go together')
    with connected(arena, 'policy') as channel:
        stub = PoliciesStub(channel)
        if spend:
            order = Order(comparisons=spend[0], policy=spend[1], embodiment=embodiment)
            balance = stub.Spend(order, timeout=ANSWER_SECONDS)
        else:
            balance = stub.Credits(CreditsRequest(), timeout=ANSWER_SECONDS)
    click.echo(
        f'Credits left: {balance.earned + balance.sponsored - balance.spent} '
        f'({balance.earned} earned, {balance.sponsored} sponsored, {balance.spent} spent)'
    )
    for order in balance.outstanding:
        click.echo(f'Yet to be drawn for {order.policy} on {order.embodiment}: {order.comparisons}')


@main.group()
def dataset() -> None:
    """Get the demonstrations of the fine-tune track."""


@dataset.command('list')
@arena_option
@click.option('--json', 'as_json', is_flag=True, help='Print one JSON document, with whole cards.')
def list_command(arena: str, as_json: bool) -> None:
    """Show the arena's task cards, and the hash of each one's demonstrations."""
    click.echo(describe(list_cards(arena), as_json))


@dataset.command('download')
@click.argument('dataset_hash', metavar='HASH')
@click.argument('folder', type=click.Path(file_okay=False, path_type=Path))
@arena_option
def download_command(dataset_hash: str, folder: Path, arena: str) -> None:
    """Download a LeRobot dataset into FOLDER, and check it. Run it again to resume."""
    manifest = download(dataset_hash, folder, arena, partial(click.echo, err=True))
    click.echo(
        f'{folder} holds the demonstrations ({megabytes(manifest.size)}). '
        f'Serve what you tune on them with\n--tuned-on {manifest.hash}'
    )


@dataset.command('hash')
@click.argument('folder', type=click.Path(exists=True, file_okay=False, path_type=Path))
def hash_command(folder: Path) -> None:
    """Print the hash of the dataset in FOLDER."""
    click.echo(Manifest.of(folder).hash)


if __name__ == '__main__':
    main()
