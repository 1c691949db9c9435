"""Follows docs/one-lab.md as a new user does, in a folder that has runs/old and runs/new."""

import re
import shlex
import subprocess
from pathlib import Path

from harness.lab import COLOSSEUM
from harness.published import colosseum, visible

PAGE = Path(__file__).parents[2] / 'docs/one-lab.md'


def follow_the_page():
    blocks = re.findall(r'^```sh\n(.*?)^```', PAGE.read_text(), re.MULTILINE | re.DOTALL)
    (init, run), afterwards = ([shlex.split(line)[1:] for line in b.splitlines()] for b in blocks)
    colosseum(*init)
    _shorten_the_run(Path('lab.yaml'))

    ended = subprocess.run([*COLOSSEUM, *run], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert 'Traceback' not in ended.stderr
    assert re.search(r'\[[#-]+\] \d of .*scenes', ended.stderr)
    assert re.search(r'Mean progress: new@\w+ .*old@\w+', ended.stdout, re.DOTALL)
    report = Path('lab-report.html').absolute()
    assert ended.stdout.splitlines()[-1].endswith(report.as_uri())
    assert 'Put the red cube on the green target' in visible(report.read_text())

    again = colosseum(*run, '--json')  # it has had its scenes, so nothing starts
    assert (again['number'], len(again['seeds']), again['kind']) == (1, 1, 'simulated')
    said = {words[0]: colosseum(*words) for words in afterwards}
    for command in ('question', 'compare', 'rank'):
        assert re.search(r'new@\w+', said[command]), said[command]
    assert 'Put the red cube' in said['recordings']
    assert Path('friday.html').exists()
    assert Path('rollouts/meta/info.json').exists()
    assert len(list(Path('lab-data/arena-recordings').glob('*/rollout.mp4'))) >= 2


def _shorten_the_run(file):
    text = file.read_text()
    for long, short in (('scenes: 200', 'scenes: 1'), ('timeout: 7 s', 'timeout: 1 s')):
        assert long in text
        text = text.replace(long, short)
    file.write_text(f'{text}arena: {{pages: off}}\n')
