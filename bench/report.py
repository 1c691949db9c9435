"""How long `colosseum report` takes for 200 rollouts, and how large its file is."""

import os
import random
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import click
import numpy as np
from tabulate import tabulate

from harness.lab import COLOSSEUM
from harness.lab_week import RATE, LabWeek
from harness.recorded import record_rollout
from rc_arena.ledger.store import writing
from rc_core.embodiment import load_embodiment
from rc_core.recordings import BLURRED, RECORDING_FILES, VIDEO
from rc_ranking import Question

SCENES, LIMIT_SECONDS, LIMIT_MEGABYTES = 100, 10, 25
_TASKS = ('Put the cube in the bowl', 'Stack the cups', 'Open the drawer', 'Wipe the plate')
_CHANCES = {'new': (0.95, 0.95, 0.9, 0.5), 'old': (0.7, 0.7, 0.75, 0.95)}  # of each condition


def record(folder: Path, seconds: int) -> Path:
    """Record a rollout whose 640x480 cameras pan over a textured picture."""
    robot, rng = load_embodiment('so101'), np.random.default_rng(0)
    blocks = rng.integers(40, 215, (60, 120, 3)).repeat(8, 0).repeat(8, 1)
    texture = (blocks + rng.integers(-6, 6, blocks.shape)).astype(np.uint8)
    phases = np.arange(seconds * RATE)[:, None] / RATE * np.linspace(0.3, 1, len(robot.joints))
    sent = 0.5 + 0.4 * np.sin(phases)

    def picture(camera: str, step: int) -> np.ndarray:
        left = round(160 + 159 * np.sin(step / 50 + len(camera)))
        return np.ascontiguousarray(texture[:, left : left + 640])

    return record_rollout(folder, f'{seconds:032x}', sent, asked=1.1 * sent, picture=picture)


def build(folder: Path, recording: Path, seconds: int) -> Path:
    """Write a ledger in which every rollout has that recording."""
    rng, path = random.Random(0), folder / 'ledger.db'
    with writing(path, create=True) as ledger, ledger.transaction():
        lab = LabWeek(ledger, _CHANCES)
        lab.ask(Question('better', tuple(_CHANCES), 0.1))
        for _ in range(SCENES):
            task = rng.randrange(len(_TASKS))
            met = {
                policy: next((n for n in range(4) if rng.random() > chances[task]), 4)
                for policy, chances in _CHANCES.items()
            }
            steps = {policy: round(seconds * RATE * rng.uniform(0.5, 1)) for policy in met}
            _, rollouts = lab.run(_TASKS[task], met, steps=steps, recorded=True)
            for rollout in rollouts.values():
                (copy := folder / 'arena-recordings' / rollout).mkdir(parents=True)
                for name in RECORDING_FILES:
                    os.link(recording / name, copy / name)
    return path


def timed(*words: object) -> tuple[float, float]:
    """Run a command, and return its seconds on the clock and on the processor."""
    before, begun = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([*COLOSSEUM, *map(str, words)], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - begun, sum(after[:2]) - sum(before[:2])


@click.command()
@click.argument('lengths', nargs=-1, type=click.IntRange(1, 600))
@click.option('--keep', type=click.Path(path_type=Path), help='Leave the files in this folder.')
def main(lengths: tuple[int, ...], keep: Path | None) -> None:
    """LENGTHS are the rollouts' seconds. The peer is `compare`, which gives the verdict alone."""
    rows = []
    for seconds in lengths or (10, 60, 600):
        with tempfile.TemporaryDirectory() as scratch:
            folder = (keep or Path(scratch)) / str(seconds)
            recording = record(folder, seconds)
            ledger, report = build(folder, recording, seconds), folder / 'report.html'
            wall, processor = min(timed('report', ledger, '-o', report) for _ in range(3))
            peer, _ = min(timed('compare', ledger, *_CHANCES) for _ in range(3))
            page = report.read_text()
            rows.append(
                {
                    'rollout, s': seconds,
                    'its MCAP, MB': (recording / BLURRED).stat().st_size / 1e6,
                    'its MP4, MB': (recording / VIDEO).stat().st_size / 1e6,
                    'videos': page.count('<video'),
                    'plots': page.count('class="trace"'),
                    'report, MB': report.stat().st_size / 1e6,
                    'report, s': wall,
                    'processor, s': processor,
                    'compare, s': peer,
                }
            )
    click.echo(tabulate(rows, 'keys', floatfmt='.1f'))
    if any(r['report, s'] > LIMIT_SECONDS or r['report, MB'] > LIMIT_MEGABYTES for r in rows):
        raise click.ClickException(f'a report took over {LIMIT_SECONDS} s or {LIMIT_MEGABYTES} MB')


if __name__ == '__main__':
    main()
