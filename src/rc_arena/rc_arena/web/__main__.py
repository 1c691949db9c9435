"""Serves the pages: `python -m rc_arena.web SETTINGS`, with the arena's settings as JSON."""

import os
import signal
import sys
from collections.abc import Callable

from rc_core.errors import EXIT_USER_ERROR, UserError
from rc_core.signals import exit_signals


def main() -> None:
    _on_exit_signal(lambda *_: os._exit(0))
    # Only now, so that a signal during the imports ends the process without a traceback.
    from rc_arena.settings import ArenaSettings
    from rc_arena.web.server import serve_pages

    _on_exit_signal(_leave)
    try:
        serve_pages(ArenaSettings.model_validate_json(sys.argv[1]))
    except UserError as error:
        print(error, file=sys.stderr)
        sys.exit(EXIT_USER_ERROR)


def _on_exit_signal(handler: Callable[..., None]) -> None:
    for number in exit_signals():
        signal.signal(number, handler)


def _leave(*_: object) -> None:
    _on_exit_signal(lambda *_: None)  # `ros2 launch` sends a second
    sys.exit(0)


if __name__ == '__main__':
    main()
