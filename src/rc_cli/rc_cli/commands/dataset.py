"""Defines `colosseum dataset`, which registers and lists the fine-tune track's demonstrations."""

from pathlib import Path

import click

from rc_cli.json_option import json_flag
from rc_cli.ledger_options import FILE, LEDGER_DEFAULT, ledger_argument
from rc_core.cards import load_card
from rc_core.datasets.listings import describe
from rc_core.datasets.manifests import megabytes
from rc_core.embodiment import load_embodiment, shipped_embodiments
from rc_core.errors import UserError

DEFAULT_EPISODES = 100


@click.group('dataset', epilog=LEDGER_DEFAULT)
def command() -> None:
    """Register the demonstrations of the fine-tune track, and list them."""


@command.command(epilog=LEDGER_DEFAULT)
@click.argument('card_name', metavar='CARD')
@click.argument('folder', type=click.Path(exists=True, file_okay=False, path_type=Path))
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
def register(
    card_name: str,
    folder: Path,
    ledger: Path,
    episodes: int,
    fps: float | None,
    embodiment: Path | None,
) -> None:
    """Check the LeRobot dataset in FOLDER, and copy it beside the ledger as CARD's.

    CARD is a shipped card, such as so101/stack_cubes, or a .yaml file.
    """
    from rc_arena.datasets.registration import register_dataset

    card = load_card(card_name)
    if not embodiment and card.embodiment not in shipped_embodiments():
        raise UserError(f'{card.embodiment} is no shipped robot: give its file as --embodiment')
    robot = load_embodiment(str(embodiment or card.embodiment))
    listing, notes = register_dataset(ledger, card, robot, folder, episodes, fps)
    click.echo(
        f'{card.name}, version {card.version}, has {listing.episodes} demonstrations '
        f'({listing.frames} frames, {megabytes(listing.bytes)}) with the hash\n{listing.hash}'
    )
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
