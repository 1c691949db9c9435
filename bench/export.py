"""How fast `colosseum dataset export` is, and whether its memory grows with the dataset."""

import io
import os
import subprocess
import tempfile
import time
from pathlib import Path

import av
import click
from tabulate import tabulate

from bench.report import record
from harness.lab import COLOSSEUM
from harness.lab_week import RATE, LabWeek
from rc_arena.ledger.store import writing
from rc_cli.export.video import CODECS
from rc_core.playback.recording import Recording
from rc_core.recordings import BLURRED

# Rollouts, and the seconds of each.
CASES = (2, 2), (2, 40), (120, 2)


def build(folder: Path, recording: Path, rollouts: int, seconds: int) -> Path:
    """Write a ledger in which every rollout has that recording."""
    with writing(folder / 'ledger.db', create=True) as ledger, ledger.transaction():
        lab = LabWeek(ledger, ['new'])
        for _ in range(rollouts):
            _, ran = lab.run('Lift it', {'new': 4}, steps={'new': seconds * RATE}, recorded=True)
            (copy := folder / 'arena-recordings' / ran['new']).mkdir(parents=True)
            os.link(recording / BLURRED, copy / BLURRED)
    return folder / 'ledger.db'


def transcode(folder: Path) -> float:
    """Return the processor's seconds for only decoding and encoding a recording's pictures."""
    codec = CODECS['h264']
    with Recording(folder) as recording:
        cameras = [[jpeg for *_, jpeg in recording.jpegs([name])] for name in recording.cameras]
        begun = time.process_time()
        for jpegs in cameras:
            with av.open(io.BytesIO(), 'w', 'mp4') as container:
                options = codec.options | {'g': '2'}
                stream = container.add_stream(codec.encoder, RATE, options, width=640, height=480)
                for jpeg in jpegs:
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(recording.decode(jpeg))))
                container.mux(stream.encode())
    return time.process_time() - begun


@click.command()
def main() -> None:
    """Each rollout has two cameras of 640x480. The peer only decodes and encodes the pictures."""
    rows = []
    for rollouts, seconds in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            recording = record(folder, seconds)
            ledger, dataset = build(folder, recording, rollouts, seconds), folder / 'dataset'
            # Through `time`, since a child's peak memory would start from this process's.
            measured = ['/usr/bin/time', '--format', '%e %U %S %M', *COLOSSEUM]
            command = [*measured, 'dataset', 'export', dataset, ledger]
            said = subprocess.run(command, check=True, capture_output=True, text=True).stderr
            wall, user, system, kilobytes = map(float, said.splitlines()[-1].split())
            rows.append(
                {
                    'rollouts': rollouts,
                    'each, s': seconds,
                    'export, s': wall,
                    'processor, s': user + system,
                    "peer's processor, s": rollouts * transcode(recording),
                    'peak memory, MB': kilobytes / 1e3,
                    'dataset, MB': sum(f.stat().st_size for f in dataset.rglob('*.*')) / 1e6,
                }
            )
    click.echo(tabulate(rows, 'keys', floatfmt='.1f'))


if __name__ == '__main__':
    main()
