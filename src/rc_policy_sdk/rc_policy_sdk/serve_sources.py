"""Serves a lab's policies from one slot: `python -m rc_policy_sdk.serve_sources ARENA SOURCES`.

SOURCES is a JSON list, with the fields of a `Source` for each.
"""

import json
import sys

from rc_core.errors import EXIT_USER_ERROR, UserError
from rc_policy_sdk.serving import log_to_terminal, serve_checked
from rc_policy_sdk.sources import Source


def main() -> None:
    arena, sources = sys.argv[1:3]
    del sys.argv[1:]  # a policy's own module may read its arguments
    log_to_terminal()
    try:
        entries = [entry for flags in json.loads(sources) for entry in Source(**flags).entries()]
        serve_checked(entries, arena, capacity=1, show_errors=False)
    except UserError as error:
        print(f'Error: {error}', file=sys.stderr)
        sys.exit(EXIT_USER_ERROR)


if __name__ == '__main__':
    main()
