"""Defines `colosseum dataset`, which registers and lists demonstrations, and reads them."""

from pathlib import Path

import click

from rc_cli.json_option import json_flag
from rc_cli.ledger_options import FILE, LEDGER_DEFAULT, ledger_argument
from rc_core.cards import load_card
from rc_core.datasets.listings import describe
from rc_core.datasets.manifests import megabytes
from rc_core.embodiment import load_embodiment, shipped_embodiments
from rc_core.errors import UserError
from rc_core.start_pose import pose_vector

DEFAULT_EPISODES = 100

_folder = click.argument('folder', type=click.Path(exists=True, file_okay=False, path_type=Path))


@click.group('dataset', epilog=LEDGER_DEFAULT)
def command() -> None:
    """Register and list demonstrations, or take a start pose from them."""


@command.command(epilog=LEDGER_DEFAULT)
@click.argument('card_name', metavar='CARD')
@_folder
@ledger_argument
@click.option(
    '--episodes',
    type=click.IntRange(min=1),
    default=DEFAULT_EPISODES,
    show_default=True,
    help='How many it must have.',
)
@click.option('--fps', type=float, help="Its rate, if that is not the robot's.")
@click.option('--embodiment', type=FILE, help="The file of the card's robot, if it is your own.")
@click.option('--profile', help='The profile that gives its units, to check the start pose with.')
def register(
    card_name: str,
    folder: Path,
    ledger: Path,
    episodes: int,
    fps: float | None,
    embodiment: Path | None,
    profile: str | None,
) -> None:
    """Check the LeRobot dataset in FOLDER, and copy it beside the ledger as CARD's.

    CARD is a shipped card, such as so101/stack_cubes, or a .yaml file.
    """
    from rc_arena.datasets.registration import register_dataset
    from rc_cli.dataset_start import start_pose_note
    from rc_policy_sdk.profiles.profile import load_profile

    card = load_card(card_name)
    if not embodiment and card.embodiment not in shipped_embodiments():
        raise UserError(f'{card.embodiment} is no shipped robot: give its file as --embodiment')
    robot = load_embodiment(str(embodiment or card.embodiment))
    if profile and (other := load_embodiment(load_profile(profile).embodiment).name) != robot.name:
        raise UserError(f'the profile {profile} is for {other}, not {robot.name}')
    home = pose_vector(robot, card.home)
    listing, notes = register_dataset(ledger, card, robot, folder, episodes, fps)
    click.echo(
        f'{card.name}, version {card.version}, has {listing.episodes} demonstrations '
        f'({listing.frames} frames, {megabytes(listing.bytes)}) with the hash\n{listing.hash}'
    )
    for note in filter(None, [*notes, start_pose_note(folder, robot, home, profile)]):
        click.echo(note, err=True)


@command.command('start-pose')
@_folder
@click.option('--profile', required=True, help='The profile that gives its robot and its units.')
def start_pose(folder: Path, profile: str) -> None:
    """Print where the episodes of the LeRobot dataset in FOLDER start.

    The output is a `home:` in SI, for a site's config or a card. Nothing moves.
    """
    from rc_arena.datasets.first_frames import read_first_frames
    from rc_cli.dataset_start import first_poses, typical_start
    from rc_policy_sdk.profiles.profile import load_profile

    units = load_profile(profile)
    robot = load_embodiment(units.embodiment)
    first = read_first_frames(folder, robot)
    home, notes = typical_start(first, first_poses(first, robot, units), robot)
    if units.units == 'percent':
        notes.append("Percent is taken of the robot's nominal travel, which your arm's may not be.")
    click.echo(home)
    for note in notes:
        click.echo(note, err=True)


@command.command('list', epilog=LEDGER_DEFAULT)
@ledger_argument
@json_flag
def list_command(ledger: Path, as_json: bool) -> None:
    """Show each card of the ledger, and its demonstrations."""
    from rc_arena.ledger.cards import read_listings
    from rc_arena.ledger.store import snapshot

    with snapshot(ledger) as opened:
        click.echo(describe(read_listings(opened), as_json))
