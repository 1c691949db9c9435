"""Checks a dataset, copies it beside the ledger, and makes it a card's demonstrations."""

from pathlib import Path

from rc_arena.datasets.catalogue import MANIFEST, dataset_folder
from rc_arena.datasets.episodes import read_episodes
from rc_arena.datasets.info import read_info
from rc_arena.datasets.robot_match import check_fit
from rc_arena.datasets.timing import check_timing
from rc_arena.ledger.campaigns import read_checkpoints
from rc_arena.ledger.cards import add_card, add_demonstrations, read_listing
from rc_arena.ledger.store import Ledger, writing
from rc_core.cards import Card
from rc_core.datasets.listings import Listing
from rc_core.datasets.manifests import Manifest, copy_files, dataset_paths, file_errors, read_blocks
from rc_core.embodiment import Embodiment
from rc_core.errors import UserError


def register_dataset(
    ledger_path: Path,
    card: Card,
    robot: Embodiment,
    folder: Path,
    episodes: int,
    fps: float | None = None,
) -> tuple[Listing, list[str]]:
    """Also returns notes for the teams. The same dataset again only mends the arena's copy."""
    if robot.name != card.embodiment:
        raise UserError(f'{card.name} is a card for {card.embodiment}, not {robot.name}')
    _inspect(folder, robot, episodes, fps)
    manifest = Manifest.of(folder)
    kept = dataset_folder(ledger_path, manifest.hash)
    with writing(ledger_path, create=True) as ledger:
        _check_replaceable(ledger, card, manifest.hash)
        copy_files(manifest.lacking(kept), lambda f, at: read_blocks(folder / f.path, at), kept)
        # The source may have changed since it was inspected, as while it is still being recorded.
        frames, notes = _inspect(kept, robot, episodes, fps)
        with file_errors():
            written = kept / f'.{MANIFEST}'
            written.write_bytes(manifest.model_dump_json().encode())
            written.replace(kept / MANIFEST)
        with ledger.transaction():
            add_card(ledger, card)
            _check_replaceable(ledger, card, manifest.hash)
            if read_listing(ledger, card).hash != manifest.hash:
                listing = Listing(
                    card=card,
                    hash=manifest.hash,
                    episodes=episodes,
                    frames=frames,
                    bytes=manifest.size,
                )
                add_demonstrations(ledger, listing)
        return read_listing(ledger, card), notes


def _inspect(
    folder: Path, robot: Embodiment, episodes: int, fps: float | None
) -> tuple[int, list[str]]:
    """The number of frames, and notes."""
    paths = dataset_paths(folder)
    try:
        _check_links(folder, paths)
        info = read_info(folder)
        notes = check_fit(info, robot, fps)
        found = read_episodes(folder, info, paths)
        if len(found) != episodes:
            raise UserError(
                f'it has {len(found)} episodes, not {episodes} '
                f'(if that is meant, give --episodes {len(found)})'
            )
        notes += check_timing(folder, found, info.fps)
    except UserError as error:
        raise UserError(f'{folder}: {error}') from None
    return sum(len(episode.timestamps) for episode in found), notes


def _check_links(folder: Path, paths: list[str]) -> None:
    """Or a dataset from elsewhere could hand the organiser's own JSON files to every team."""
    for path in paths:
        real = (folder / path).resolve()
        cached = 'blobs' in real.parts  # by Hugging Face
        inside = real.is_relative_to(folder.resolve())
        if path.endswith(('.json', '.jsonl')) and not (cached or inside):
            raise UserError(f'{path} is a link to {real}, outside the dataset: copy that in')


def _check_replaceable(ledger: Ledger, card: Card, dataset: str) -> None:
    checkpoints = [each for each in read_checkpoints(ledger) if each.card_version == card.version]
    if checkpoints and (current := read_listing(ledger, card).hash) not in ('', dataset):
        raise UserError(
            f'the campaign {checkpoints[0].campaign} has checkpoints for the demonstrations '
            f'{current} of {card.name}, and results on other data must not mix with theirs: '
            'change the card, which makes a new version of it, and register for that'
        )
