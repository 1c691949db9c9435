"""Reads the counts and transcripts that an organiser may look at while trials are open."""

from pathlib import Path

from rc_arena.ledger.ended import count_by_policy, count_by_site
from rc_arena.ledger.rollouts import count_tokens, read_notes
from rc_arena.ledger.store import Row, snapshot
from rc_arena.ledger.trials import find_trial
from rc_core.errors import UserError


def read_status(path: Path) -> dict[str, list[Row]]:
    with snapshot(path) as ledger:
        return {'sites': count_by_site(ledger), 'policies': count_by_policy(ledger)}


def read_token_use(path: Path) -> list[Row]:
    with snapshot(path) as ledger:
        return count_tokens(ledger)


def read_transcript(path: Path, pair: str) -> list[Row]:
    with snapshot(path) as ledger:
        notes = read_notes(ledger, find_trial(ledger, pair))
    if notes is None:
        raise UserError(
            f'trial {pair} is still open, or its shift, block or redraw is, so it stays blind'
        )
    return notes
