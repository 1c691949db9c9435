"""Writes the pages as a static site, by following every link from the first."""

import tempfile
from pathlib import Path

from rc_arena.recording_store import open_store
from rc_arena.settings import ArenaSettings
from rc_arena.web.app import create_app
from rc_arena.web.building import build_snapshot
from rc_arena.web.export_folder import replacing_export
from rc_arena.web.schedule import Edition, due_edition
from rc_core.errors import UserError


def export_pages(settings: ArenaSettings, folder: Path, *, videos: bool = True) -> Edition:
    """An earlier export is replaced once the new one is whole. The user's own files stay."""
    edition = due_edition(settings)
    try:
        # The snapshot is no page, so it stays out of a folder that a web host may serve.
        with tempfile.TemporaryDirectory() as scratch, replacing_export(folder) as draft:
            snapshot = Path(scratch, 'snapshot')
            build_snapshot(settings, edition.cutoff, snapshot)
            _crawl(settings, snapshot, draft, videos)
    except OSError as error:
        raise UserError(f'cannot write the pages to {folder}: {error}') from None
    return edition


def _crawl(settings: ArenaSettings, snapshot: Path, site: Path, videos: bool) -> None:
    seen, due = {'index.html'}, ['index.html']

    def note(path: str) -> None:
        if path not in seen:
            seen.add(path)
            due.append(path)

    app = create_app(snapshot, open_store(settings), on_link=note)
    app.jinja_env.globals['with_videos'] = videos
    client = app.test_client(use_cookies=False)
    while due:
        path = due.pop()
        with client.get(f'/{path}') as response:
            if response.status_code != 200:
                hint = '; --no-videos leaves videos out' if path.startswith('videos/') else ''
                raise UserError(f'{path} could not be made ({response.status}){hint}')
            (site / path).parent.mkdir(parents=True, exist_ok=True)
            with (site / path).open('wb') as stream:
                stream.writelines(response.iter_encoded())
