"""Writes the pages as a static site, by following every link from the first."""

import shutil
import tempfile
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from rc_arena.ledger import store as ledgers
from rc_arena.ledger.amendments import read_exclusions
from rc_arena.ledger.public_snapshot import changing
from rc_arena.published.evaluations import without_videos
from rc_arena.recording_store import Store, open_store
from rc_arena.records import Video
from rc_arena.settings import ArenaSettings
from rc_arena.web.app import create_app
from rc_arena.web.building import build_snapshot
from rc_arena.web.export_folder import replacing_export
from rc_arena.web.schedule import due_edition
from rc_core.errors import UserError


class Exported(NamedTuple):
    """Says what an export lacks."""

    cutoff: datetime | None  # later results are held back
    unread_videos: dict[str, str]  # why, by path


def export_pages(settings: ArenaSettings, folder: Path, *, videos: bool = True) -> Exported:
    """An earlier export is replaced once the new one is whole. The user's own files stay."""
    cutoff = due_edition(settings).cutoff
    try:
        with replacing_export(folder) as draft:
            while True:
                excluded = _excluded(settings)
                unread = _write_site(settings, cutoff, draft, videos)
                if _excluded(settings) <= excluded:
                    return Exported(cutoff, unread)
                # A trial was taken down meanwhile.
                shutil.rmtree(draft)
                draft.mkdir()
    except OSError as error:
        raise UserError(f'cannot write the pages to {folder}: {error}') from None


def _excluded(settings: ArenaSettings) -> set[str]:
    with ledgers.snapshot(settings.ledger) as ledger:
        return set(read_exclusions(ledger))


def _write_site(
    settings: ArenaSettings, cutoff: datetime | None, site: Path, videos: bool
) -> dict[str, str]:
    """Return the videos that could not be read, which no page or document then names."""
    store, unread = open_store(settings), {}
    # The snapshot is no page, so it stays out of a folder that a web host may serve.
    with tempfile.TemporaryDirectory() as scratch:
        snapshot = Path(scratch, 'snapshot')
        build_snapshot(settings, cutoff, snapshot)
        with changing(snapshot) as draft:
            for video in draft.videos():
                path = f'videos/{video.name}'
                if videos:
                    if not (failure := _copy_video(store, video, site / path)):
                        continue
                    unread[path] = failure
                if evaluation := draft.document(f'evaluation/{video.name.rpartition("-")[0]}'):
                    draft.replace_evaluation(evaluation, without_videos(evaluation, {path}))
        _crawl(store, snapshot, site)
    return unread


def _copy_video(store: Store, video: Video, file: Path) -> str:
    """Return why the store could not give the video, if so. A failure to write is raised."""
    try:
        source = store.open(video.key, 0, video.size)
    except OSError as error:
        return str(error)
    file.parent.mkdir(exist_ok=True)
    with closing(source), file.open('wb') as stream:
        shutil.copyfileobj(source, stream)
    if (size := file.stat().st_size) != video.size:
        file.unlink()
        return f'{video.key} has {size:,} bytes in place of {video.size:,}'
    return ''


def _crawl(store: Store, snapshot: Path, site: Path) -> None:
    seen, due = {'index.html'}, ['index.html']

    def note(path: str) -> None:
        if path not in seen and not path.startswith('videos/'):  # those are copied already
            seen.add(path)
            due.append(path)

    app = create_app(snapshot, store, on_link=note)
    client = app.test_client(use_cookies=False)
    while due:
        path = due.pop()
        with client.get(f'/{path}') as response:
            if response.status_code != 200:
                raise UserError(f'{path} could not be made ({response.status})')
            (site / path).parent.mkdir(parents=True, exist_ok=True)
            with (site / path).open('wb') as stream:
                stream.writelines(response.iter_encoded())
