"""Lists an arena's task cards, and downloads their demonstrations."""

from collections.abc import Callable, Iterator
from pathlib import Path

from rc_core.client.connection_check import ANSWER_SECONDS, connected
from rc_core.datasets.listings import Listing
from rc_core.datasets.manifests import (
    File,
    Manifest,
    checked_hash,
    copy_files,
    dataset_paths,
    megabytes,
)
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.proto.v1.demonstrations_pb2 import ListCardsRequest, ManifestRequest, ReadFileRequest
from rc_core.proto.v1.demonstrations_pb2_grpc import DemonstrationsStub
from rc_core.wire import DEFAULT_ARENA

_RESUMES = 'Run this again: a download resumes where it stopped'


def list_cards(arena: str | Path = DEFAULT_ARENA) -> list[Listing]:
    with connected(str(arena), 'policy') as channel:
        stub = DemonstrationsStub(channel)
        rows = stub.ListCards(ListCardsRequest(), timeout=ANSWER_SECONDS).rows
    return [parse(Listing, row) for row in rows]


def download(
    dataset: str,
    folder: str | Path,
    arena: str | Path = DEFAULT_ARENA,
    say: Callable[[str], None] = lambda _: None,
) -> Manifest:
    """Returns once the folder has the hash `dataset`. No file that is there is changed."""
    dataset, folder = checked_hash(dataset), Path(folder)
    with connected(str(arena), 'policy', _RESUMES) as channel:
        stub = DemonstrationsStub(channel)
        answer = stub.GetManifest(ManifestRequest(hash=dataset), timeout=ANSWER_SECONDS)
        manifest = parse(Manifest, answer, "the arena's list of files")
        if manifest.hash != dataset:
            raise UserError("the arena's list of files does not have the hash that was asked for")
        lacking = manifest.lacking(folder)
        right = {file.path for file in set(manifest.files) - set(lacking)}
        others = [path for path in dataset_paths(folder) if path not in right]
        if others:
            raise UserError(
                f'{folder / others[0]} is not a file of these demonstrations, or was changed: '
                'remove it, or choose another folder'
            )

        def fetch(file: File, offset: int) -> Iterator[bytes]:
            say(f'{file.path} ({megabytes(file.size)}{", resumed" if offset else ""})')
            request = ReadFileRequest(hash=dataset, path=file.path, offset=offset)
            return (block.data for block in stub.ReadFile(request))

        copy_files(lacking, fetch, folder)
    return manifest
