"""Fits a ledger for each line of input: `python -m rc_arena.rating.worker LEDGER METHOD`."""

import os
import signal
import sys
import threading
from pathlib import Path


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(10)
    requests = threading.Semaphore(0)
    threading.Thread(target=_follow_parent, args=(requests,), daemon=True).start()
    # Only now, so that the seconds of importing are niced too, and end with the parent.
    from rc_arena.rating.boards import fit_ledger

    while requests.acquire():
        print(fit_ledger(Path(sys.argv[1]), sys.argv[2]).model_dump_json(), flush=True)


def _follow_parent(requests: threading.Semaphore) -> None:
    """However the parent dies, the kernel closes its end of the pipe."""
    for _ in sys.stdin:
        requests.release()
    os._exit(0)


if __name__ == '__main__':
    main()
