"""A site whose simulated arm has cameras that show photographs: `python -m ... SITE_YAML`."""

import itertools
import sys
import threading
from pathlib import Path

import numpy as np

from bench.latency.common import photographs
from rc_cli.deploy import processes, supervise
from rc_cli.deploy.config import read_site_config
from rc_sim.backend import Publish, SimBackend

FRAME_RATE = 30


class PhotoBackend(SimBackend):
    def stream_cameras(self, publish: Publish) -> None:
        self._over = threading.Event()
        self._filming = threading.Thread(target=self._show, args=(publish,), daemon=True)
        self._filming.start()

    def close(self) -> None:
        self._over.set()
        self._filming.join()
        super().close()

    def _show(self, publish: Publish) -> None:
        # They tremble, or the safety monitor would take the cameras for frozen.
        takes = itertools.cycle(
            {name: np.roll(frame, shift, axis=1) for name, frame in photographs().items()}
            for shift in range(7)
        )
        while not self._over.wait(1 / FRAME_RATE):
            publish(next(takes))


if __name__ == '__main__':
    config = read_site_config(Path(sys.argv[1])).model_copy(update={'backend': 'photographs'})
    supervise.run(processes.site_processes(config, panel=False))
