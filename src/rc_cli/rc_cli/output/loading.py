"""Loads results from a file, a folder or a ledger."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from rc_core.errors import UserError
from rc_ranking import (
    CardRollouts,
    FineTuneScores,
    Results,
    ResultsError,
    Rollout,
    Scene,
    read_reference,
    read_results,
    read_rollouts,
    read_trials,
    score_fine_tune,
)
from rc_ranking.comparison.contest import policy_codes

# Ledgers need sqlite-utils, and files must be read without it.
if TYPE_CHECKING:
    from rc_arena.ledger.ended import EndedTrial

Loaded = TypeVar('Loaded')
_SQLITE = b'SQLite format 3\0'


@contextmanager
def user_errors() -> Iterator[None]:
    """Show bad results as one message."""
    try:
        yield
    except ResultsError as error:
        raise click.ClickException(str(error)) from None


def load(path: str | Path) -> Results:
    """Load trials from a CSV file, a workbook, a RoboArena dump folder or a ledger."""
    return load_with(read_results, Path(path))


def load_with(read: Callable[[Path], Loaded], path: Path) -> Loaded | Results:
    """Load a ledger's open track, or what `read` makes of any other file."""
    with user_errors():
        return _read_ledger(path) if is_ledger(path) else read(path)


def load_fine_tune(
    path: Path, against: Path | None = None, campaign: str | None = None
) -> FineTuneScores:
    """Score a ledger or a fine-tune file. A ledger is its own open track, unless one is given."""
    with user_errors():
        pairs, rollouts = (
            _read_tracks(path, campaign)
            if campaign is not None or is_ledger(path)
            else (None, read_rollouts(path))
        )
        return score_fine_tune(rollouts, load_with(read_reference, against) if against else pairs)


def load_card_trials(ledger: Path, campaign: str | None) -> list[tuple['EndedTrial', Rollout]]:
    _need_ledger(ledger)
    from rc_arena.ledger.store import snapshot
    from rc_arena.results.tracks import closed_card_trials

    with snapshot(ledger) as opened:
        return closed_card_trials(opened, campaign)


def load_contest(
    path: Path, policies: Sequence[str], track: str | None
) -> tuple[Results | CardRollouts, list[Scene]]:
    """Load the trials to compare on: of a ledger's two tracks, the one that has the policies.

    With them come the trials that were dropped after a side had started. Only a ledger has any.
    """
    if track is None and not is_ledger(path):
        return read_trials(path), []
    _need_ledger(path)
    from rc_arena.ledger.store import snapshot
    from rc_arena.results.tracks import results_to_compare, rollouts_in

    with snapshot(path) as opened:
        (pairs, dropped), rollouts = results_to_compare(opened), rollouts_in(opened)
    return _choose_track(pairs, rollouts, policies, track), dropped


def _choose_track(
    pairs: Results, rollouts: CardRollouts, policies: Sequence[str], track: str | None
) -> Results | CardRollouts:
    if track is not None:
        return pairs if track == 'open' else rollouts
    in_pairs, on_cards = (_matches(trials, policies) for trials in (pairs, rollouts))
    if in_pairs == on_cards and in_pairs[0] == len(policies):
        hint = 'These are trials of the open track. For the task cards, add --track fine-tune.'
        return replace(pairs, notes=(*pairs.notes, hint))
    return rollouts if on_cards > in_pairs or (rollouts.policy.names and not pairs) else pairs


def _matches(trials: Results | CardRollouts, policies: Sequence[str]) -> tuple[int, int]:
    """Count the policies that the trials have, and those that they have under that very name."""
    found = sum(bool(policy_codes(trials.policy, name)) for name in policies)
    return found, sum(trials.policy.find(name) is not None for name in policies)


def _read_tracks(ledger: Path, campaign: str | None = None) -> tuple[Results, CardRollouts]:
    _need_ledger(ledger)
    from rc_arena.ledger.store import snapshot
    from rc_arena.results.tracks import results_in, rollouts_in

    with snapshot(ledger) as opened:
        return results_in(opened), rollouts_in(opened, campaign)


def _need_ledger(path: Path) -> None:
    if not is_ledger(path):
        raise UserError(f"{path} is not an arena's ledger, and this option is for ledgers only")


def is_ledger(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix.lower() == '.db':  # even if it has lost its header
        return True
    with path.open('rb') as stream:
        return stream.read(len(_SQLITE)) == _SQLITE


def _read_ledger(path: Path) -> Results:
    from rc_arena.results.tracks import read_results

    return read_results(path)
