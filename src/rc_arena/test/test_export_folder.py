"""An export replaces its own files, however the one before it ended."""

import subprocess
import sys

import pytest

from rc_arena.web.export_folder import replacing_export
from rc_core.errors import UserError

KILLED_EXPORT = """
import os, sys
from pathlib import Path
from rc_arena.web.export_folder import replacing_export

left = int(sys.argv[2])

def die_before_a_change(event, _):
    global left
    if event in ('os.rename', 'os.remove', 'os.rmdir'):
        left -= 1
        if left < 0:
            os._exit(9)

with replacing_export(Path(sys.argv[1])) as draft:
    for name in ('index.html', 'second.mp4'):
        (draft / name).write_text('taken down')
    sys.addaudithook(die_before_a_change)
"""


def export(folder, files):
    with replacing_export(folder) as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text(text)


def contents(folder):
    files = [file for file in folder.rglob('*') if file.is_file()]
    return {
        str(file.relative_to(folder)): file.read_text()
        for file in files
        if file.name not in ('.colosseum-files', '.colosseum-lock')
    }


def test_an_export_that_is_killed_at_any_step_leaves_nothing_after_the_next(tmp_path):
    for steps in range(100):
        folder = tmp_path / str(steps)
        export(folder, {'index.html': 'taken down', 'videos/first.mp4': 'taken down'})
        (folder / 'videos/mine.mp4').write_text('mine')
        ended = subprocess.run([sys.executable, '-c', KILLED_EXPORT, folder, str(steps)])
        export(folder, {'index.html': 'new'})
        assert contents(folder) == {'index.html': 'new', 'videos/mine.mp4': 'mine'}
        if ended.returncode != 9:
            break
    assert ended.returncode == 0
    assert steps > 5


def test_a_users_file_in_the_way_leaves_the_earlier_export_whole(tmp_path):
    export(tmp_path, {'index.html': 'old', 'boards/a.html': 'old'})
    (tmp_path / 'boards/b.html').write_text('mine')
    before = contents(tmp_path)
    with pytest.raises(UserError, match=r'has boards/b\.html'):
        export(tmp_path, {'index.html': 'new', 'boards/b.html': 'new'})
    assert contents(tmp_path) == before


def test_a_name_that_an_export_gave_up_is_the_users_again(tmp_path):
    export(tmp_path, {'index.html': 'old', 'boards/droid/a.html': 'old', 'b.html': 'old'})
    export(tmp_path, {'index.html': 'old'})
    assert not (tmp_path / 'boards').exists()
    (tmp_path / 'b.html').write_text('mine')
    export(tmp_path, {'index.html': 'new'})
    assert contents(tmp_path) == {'index.html': 'new', 'b.html': 'mine'}


def test_an_edited_list_removes_nothing_outside_the_folder(tmp_path):
    folder, mine = tmp_path / 'pages', tmp_path / 'mine.txt'
    export(folder, {'index.html': 'old'})
    mine.write_text('mine')
    (folder / '.colosseum-files').write_text(f'index.html\n\n../mine.txt\n{mine}\n')
    export(folder, {'index.html': 'new'})
    assert (mine.read_text(), contents(folder)) == ('mine', {'index.html': 'new'})
