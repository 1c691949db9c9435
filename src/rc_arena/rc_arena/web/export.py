"""Writes the pages as a static site, by following every link from the first."""

import shutil
import tempfile
from pathlib import Path

from rc_arena.recording_store import open_store
from rc_arena.settings import ArenaSettings
from rc_arena.web.app import create_app
from rc_arena.web.building import build_snapshot
from rc_arena.web.schedule import Edition, due_edition
from rc_core.errors import UserError

_MARK = '.colosseum-pages'
_OWN = (
    *('index.html', 'about.html', 'api', 'boards', 'downloads', 'evaluation', 'evaluations'),
    *('integrity', 'policies', 'static', 'videos'),
)


def export_pages(settings: ArenaSettings, folder: Path, *, videos: bool = True) -> Edition:
    """An earlier export is replaced once the new one is whole. Other files beside it stay."""
    edition = due_edition(settings)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        taken = [name for name in _OWN if (folder / name).exists()]
        if taken and not (folder / _MARK).exists():
            raise UserError(f'{folder} has {taken[0]}, and is not an earlier export: name another')
        with tempfile.TemporaryDirectory(prefix='.draft-', dir=folder) as name:
            draft = Path(name)
            build_snapshot(settings, edition.cutoff, draft / 'snapshot')
            _crawl(settings, draft / 'snapshot', draft / 'site', videos)
            (folder / _MARK).write_text(f'An export replaces these: {" ".join(_OWN)}\n')
            for name in taken:
                shutil.move(folder / name, draft / name)
            for path in list((draft / 'site').iterdir()):
                path.rename(folder / path.name)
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
