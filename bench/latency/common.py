"""What the sections share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import distribution

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from harness.lab import Lab, Program
from rc_core.backend import Frame
from rc_msgs.msg import ActionChunk

MODEL_SIZE = 224, 224
POOLS = {'needs 224x224': MODEL_SIZE, 'needs whole frames': (0, 0)}

# From scikit-image's data: a cup by Rachel Michetti (CC0), and Eileen Collins by NASA (public
# domain).
_PHOTOGRAPHS = {'front': 'coffee.png', 'wrist': 'astronaut.png'}


@cache
def photographs() -> dict[str, Frame]:
    folder = distribution('scikit-image').locate_file('skimage/data')
    return {
        camera: np.array(
            Image.open(f'{folder}/{name}').resize((640, 480), Image.Resampling.LANCZOS)
        )
        for camera, name in _PHOTOGRAPHS.items()
    }


@contextmanager
def peer(lab: Lab, *arguments: object) -> Iterator[None]:
    command = [sys.executable, '-m', 'bench.latency.peers', *arguments]
    program = Program(command, lab.folder / 'peers').start()
    try:
        yield
    finally:
        program.stop()


def sent_at(command: ActionChunk) -> float:
    return float(command.header.stamp.sec % 10**6 + command.header.stamp.nanosec / 1e9)


def milliseconds(seconds: ArrayLike) -> list[str]:
    """The median and the 95th percentile."""
    return [f'{value:.1f}' for value in np.percentile(seconds, [50, 95]) * 1000]
