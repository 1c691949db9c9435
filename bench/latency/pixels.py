"""What a 224x224 model gets, against its own resizing of the raw frame."""

import numpy as np
from openpi_client.image_tools import resize_with_pad

from bench.latency.common import MODEL_SIZE, POOLS, photographs
from bench.ranking.common import show
from rc_core.wire import decode_frame
from rc_policy_bridge.frames import compress

_UNPADDED = slice(28, -28)


def run(_: object) -> None:
    rows = []
    for pool, size in POOLS.items():
        jpegs = [compress(frame, size) for frame in photographs().values()]
        received = np.array([decode_frame(jpeg, MODEL_SIZE) for jpeg in jpegs])
        raw = np.array(list(photographs().values()))
        ours, own = (resize_with_pad(each, *MODEL_SIZE)[:, _UNPADDED] for each in (received, raw))
        error = ours - own.astype(float)
        psnr = 10 * np.log10(255**2 / np.mean(error**2))
        kilobytes = sum(map(len, jpegs)) / 1000
        rows.append([pool, f'{kilobytes:.0f}', f'{np.abs(error).mean():.2f}', f'{psnr:.1f}'])
    show(['the pool', 'kB a call', 'mean error, of 255', 'PSNR dB'], rows)
