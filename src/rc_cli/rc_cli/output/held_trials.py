"""Tells the reader of a ledger's results which trials they lack, and how to see them."""

import shlex
from contextlib import suppress
from pathlib import Path

import click

from rc_cli.output.loading import is_ledger
from rc_core.errors import UserError


def tell_held_afterwards(path: Path) -> Path:
    """Have the running command end with the notice, on standard error, even if it fails."""
    click.get_current_context().call_on_close(lambda: _tell_held(path))
    return path


def _tell_held(path: Path) -> None:
    # The command itself reports a ledger that cannot be read.
    with suppress(UserError, OSError, ModuleNotFoundError):
        if not is_ledger(path):
            return
        from rc_arena.ledger.shift_views import IDLE_MINUTES
        from rc_arena.ledger.shifts import count_held
        from rc_arena.ledger.store import snapshot

        with snapshot(path) as ledger:
            held = count_held(ledger)
        if held:
            named = shlex.quote(str(path))
            click.echo(
                f'Trials held back to keep an operator blind: {by_site(held)}.\n'
                f'They count once the shift ends: in the panel, after {IDLE_MINUTES} idle minutes, '
                f'or with `colosseum arena end-shift {named}`.\n'
                f'To look now and then go on, run `colosseum arena unblind {named}`. '
                'The audit shows that.',
                err=True,
            )


def by_site(counts: dict[str, int]) -> str:
    return ', '.join(f'{count} at {site}' for site, count in counts.items())
