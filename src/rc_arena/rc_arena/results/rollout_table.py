"""Lists a ledger's scored rollouts as a table, with all that the ledger knows of each."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from rc_arena.ledger.cards import read_cards
from rc_arena.ledger.ended import EndedTrial, read_ended
from rc_arena.ledger.recordings import read_files
from rc_arena.ledger.rollouts import read_conditions, read_rerun_sides, read_standing
from rc_arena.ledger.store import Ledger, snapshot
from rc_arena.settings import ArenaSettings, settings_of
from rc_core.recordings import RECORDING_FILES
from rc_ranking import Kind


class ScoredRollout(NamedTuple):
    """Holds the rollout that a side's score is about. docs/lab-report.md describes each field."""

    rollout: str
    trial: str
    side: str
    policy: str
    task: str  # the card's name, or else the instruction
    instruction: str
    difficulty: int | None
    embodiment: str
    kind: Kind
    site: str
    date: datetime
    question: int | None
    campaign: str | None
    progress: float
    success: bool
    conditions: tuple[str, ...]
    conditions_met: tuple[bool, ...]  # empty if the operator ticked none off
    seconds: float | None
    waiting: float | None
    latency: float | None
    calls: int
    steps: int
    clamped_steps: int  # at least so many: the count of the limit that changed the most steps
    clamps: dict[str, int]
    ending: str
    rerun: bool
    feedback: str
    recording: str | None  # its folder in the arena's store, once a file has arrived there


def read_rollout_table(
    source: Path | str | ArenaSettings, at: datetime | None = None
) -> list[ScoredRollout]:
    """Return the scored rollouts of a ledger, oldest first. `pandas.DataFrame` takes the list.

    `source` is a ledger, or an arena's folder or config. Trials that are excluded, or held back to
    keep an operator blind, are left out.
    """
    settings = source if isinstance(source, ArenaSettings) else settings_of(Path(source))
    with snapshot(settings.ledger, at) as ledger:
        return rollout_table(ledger, read_ended(ledger), settings)


def rollout_table(
    ledger: Ledger, ended: Iterable[EndedTrial], settings: ArenaSettings
) -> list[ScoredRollout]:
    """Return the scored rollouts of those of these trials that count."""
    standing, rerun = read_standing(ledger), read_rerun_sides(ledger)
    conditions, cards = read_conditions(ledger), read_cards(ledger)
    recorded = {rollout for name in RECORDING_FILES for rollout in read_files(ledger, name)}
    store = (settings.recordings_bucket or str(settings.recordings_folder.absolute())).rstrip('/')
    rows = []
    for trial in (trial for trial in ended if trial.counts):
        for side in trial.sides:
            if side.policy is None or side.progress is None or side.repeated:
                continue
            run = standing[trial.id, side.side]
            row = ScoredRollout(
                rollout=run.id,
                trial=trial.id,
                side=side.side,
                policy=side.policy,
                task=cards[trial.card_version].name if trial.card_version else trial.instruction,
                instruction=trial.instruction,
                difficulty=trial.difficulty or None,
                embodiment=trial.embodiment,
                kind=trial.kind,
                site=trial.site,
                date=trial.drawn_at,
                question=trial.question,
                campaign=trial.campaign,
                progress=side.progress,
                success=bool(side.success),
                conditions=conditions.get(trial.id, ()),
                conditions_met=side.conditions_met,
                seconds=run.seconds,
                waiting=run.waiting,
                latency=run.latency,
                calls=run.calls,
                steps=run.steps,
                clamped_steps=max(run.clamps.values(), default=0),
                clamps=run.clamps,
                ending=run.ending,
                rerun=(trial.id, side.side) in rerun,
                feedback=trial.feedback or '',
                recording=f'{store}/{run.id}' if run.id in recorded else None,
            )
            rows.append(row)
    return rows
