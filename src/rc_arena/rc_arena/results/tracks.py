"""Turns ended trials into what the ranking reads: the open track's scenes, and cards' rollouts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TextIO

from rc_arena.ledger.campaigns import read_campaigns, read_checkpoints
from rc_arena.ledger.cards import read_cards
from rc_arena.ledger.ended import REPEAT, EndedTrial, read_ended
from rc_arena.ledger.labels import UNLABELLED, read_labels
from rc_arena.ledger.policies import read_policies
from rc_arena.ledger.rollouts import (
    read_dropped_after_a_start,
    read_rerun_sides,
    read_seconds,
    read_unsafe_card_sides,
)
from rc_arena.ledger.store import Ledger, snapshot
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_core.preferences import sides_to_choose_from
from rc_ranking import CardRollouts, Results, Rollout, Scene, Side, rollouts_of
from rc_ranking.files.export import write_trials
from rc_ranking.trials import SidePreference

UNNAMED = '?'


def read_results(path: Path | str, at: datetime | None = None) -> Results:
    """Return the completed trials that are not excluded, with corrections applied."""
    with snapshot(path, at) as ledger:
        return results_in(ledger)


def results_in(ledger: Ledger) -> Results:
    return Results.from_scenes(counted_scenes(ledger).values())


def results_to_compare(ledger: Ledger) -> tuple[Results, list[Scene]]:
    """Return the whole trials and the dropped ones, which between them hold each rollout once.

    A lost scene is among the dropped, so that the sides that it lacks take their worst scores.
    """
    ended, started = read_ended(ledger), read_dropped_after_a_start(ledger)
    whole = [trial for trial in ended if trial.counts and not trial.lost]
    dropped = [t for t in ended if t.id in started and t.named and t.exclusion is None]
    results = Results.from_scenes(as_scenes(ledger, whole).values())
    return results, list(as_scenes(ledger, dropped).values())


def export_results(path: Path, stream: TextIO, at: datetime | None = None) -> None:
    """Write what `read_results` gives, with ids and category models.

    Pairs make an open-track file. If any trial is no pair, they make a rollout file.
    """
    with snapshot(path, at) as ledger:
        counted, labels = counted_scenes(ledger), read_labels(ledger)
    scenes = dict(zip(counted, Results.from_scenes(counted.values()).scenes(), strict=True))
    models = {
        trial: scene.category and labels[trial]['labelled_by'] for trial, scene in scenes.items()
    }
    write_trials(scenes, stream, {'category_model': models, 'id': {id_: id_ for id_ in scenes}})


def counted_scenes(ledger: Ledger) -> dict[str, Scene]:
    """Return the open track's trials that count, by id, with the sides that have a score."""
    scenes = as_scenes(ledger, [trial for trial in read_ended(ledger) if trial.counts])
    return {trial: scored(scene) for trial, scene in scenes.items()}


def scored(scene: Scene) -> Scene:
    """Leave out the sides that a lost scene did not finish."""
    sides = tuple(side for side in scene.sides if (side.progress, side.success) != (None, None))
    return replace(scene, sides=sides) if 0 < len(sides) < len(scene.sides) else scene


def as_scenes(ledger: Ledger, trials: Iterable[EndedTrial]) -> dict[str, Scene]:
    """Return those of the trials that are in the open track, by id, with every side drawn."""
    labels, rerun, seconds = read_labels(ledger), read_rerun_sides(ledger), read_seconds(ledger)
    agents: dict[tuple[str, str | None], bool] = {
        key: entry.agent for key, entry in read_policies(ledger).items()
    }
    scenes = {}
    for trial in trials:
        if trial.card_version:
            continue
        preferences = _preferences(trial)
        sides = tuple(
            Side(
                policy=side.policy or UNNAMED,
                progress=side.progress,
                success=side.success,
                preference=preferences.get(side.side),
                agent=agents.get((trial.embodiment, side.policy)),
                rerun=(trial.id, side.side) in rerun,
                seconds=seconds.get((trial.id, side.side)),
            )
            for side in trial.sides
        )
        scenes[trial.id] = Scene(
            sides,
            difficulty=trial.difficulty,
            condition_count=trial.condition_count,
            date=trial.drawn_at,
            site=trial.site,
            organisation=trial.organisation or None,
            embodiment=trial.embodiment,
            instruction=trial.instruction,
            category=labels.get(trial.id, UNLABELLED)['category'],
            pool=f'pool {trial.pool}',
            kind=trial.kind,
        )
    return scenes


def _preferences(trial: EndedTrial) -> dict[str, SidePreference]:
    """Say what the preference means for each side.

    Beyond two sides, a tie is between the best, and a named side passes over all that were scored.
    """
    if trial.preference is None:
        return {}
    is_pair = len(trial.sides) == 2
    scores = {
        side.side: (side.success, side.progress)
        for side in trial.sides
        if is_pair or (side.success, side.progress) != (None, None)
    }
    if trial.preference == 'tie':
        return dict.fromkeys(scores if is_pair else sides_to_choose_from(scores), 'tie')
    if trial.preference not in scores or len(scores) < 2:
        return {}
    return {side: 'yes' if side == trial.preference else 'no' for side in scores}


def rollouts_in(ledger: Ledger, campaign: str | None = None) -> CardRollouts:
    """Return the trials on cards that count, with notes on those that do not."""
    closed = closed_card_trials(ledger, campaign)
    complete = [trial for trial, _ in closed if trial.complete]
    kept = [trial for trial in complete if trial.exclusion is None]
    repeats = sum(trial.exclusion == REPEAT for trial in complete)
    blind = sum(not trial.named for trial in kept)
    corrected = sum(trial.named and bool(trial.corrections) for trial in kept)
    counts = {
        'Trials that wait for the end of their block or shift, to keep the operator blind': blind,
        'Trials that the organiser excluded': len(complete) - len(kept) - repeats,
        'Trials that came after another of the same checkpoint and block': repeats,
        'Trials whose score the organiser corrected': corrected,
        'Void or abandoned trials, which have no score': len(closed) - len(complete),
    }
    notes = tuple(f'{what}: {count}.' for what, count in counts.items() if count)
    counted = [rollout for trial, rollout in closed if trial.counts]
    return replace(rollouts_of(counted), notes=notes)


def closed_card_trials(
    ledger: Ledger, campaign: str | None = None
) -> list[tuple[EndedTrial, Rollout]]:
    """Return the closed trials of one campaign or of all, as `card_sides` does."""
    names = list(read_campaigns(ledger))
    if campaign is not None and campaign not in names:
        raise UserError(unknown('campaign', campaign, names) if names else 'there is no campaign')
    trials = [t for t in read_ended(ledger) if t.closed and campaign in (None, t.campaign)]
    return card_sides(ledger, trials)


def card_sides(ledger: Ledger, trials: Iterable[EndedTrial]) -> list[tuple[EndedTrial, Rollout]]:
    """Return each side on a card as a trial of its own, with its row of the fine-tune file."""
    on_cards = [t.alone(side) for t in trials if t.card_version for side in t.sides]
    if not on_cards:
        return []
    cards, campaigns = read_cards(ledger), read_campaigns(ledger)
    unsafe, rerun = read_unsafe_card_sides(ledger), read_rerun_sides(ledger)
    seconds = read_seconds(ledger)
    policies: dict[tuple[str | None, ...], str] = {}
    planned: dict[str | None, set[str]] = defaultdict(set)
    for each in read_checkpoints(ledger):
        policies[each.campaign, each.card_version, each.checkpoint] = each.policy
        if not campaigns[each.campaign].ended:
            planned[each.campaign].add(cards[each.card_version].name)

    def as_rollout(trial: EndedTrial) -> Rollout:
        (side,) = trial.sides
        card, met, key = cards[trial.card_version or ''], side.conditions_met, (trial.id, side.side)
        return Rollout(
            policy=policies.get((trial.campaign, card.version, side.policy), side.policy or ''),
            checkpoint=side.policy,
            task=card.name,
            progress=side.progress,
            success=side.success,
            safety_stop=key in unsafe,
            rerun=key in rerun,
            seconds=seconds.get(key),
            embodiment=trial.embodiment,
            kind=trial.kind,
            card_version=trial.card_version,
            campaign=trial.campaign,
            campaign_cards=' '.join(sorted(planned[trial.campaign])) or None,
            site=trial.site,
            date=trial.drawn_at,
            id=trial.id,
            conditions=tuple(zip(card.conditions, met, strict=True)) if met else (),
        )

    rows = [(trial, as_rollout(trial)) for trial in on_cards]
    old = set(_superseded([rollout for trial, rollout in rows if trial.counts], list(campaigns)))
    return [(trial, replace(row, superseded=row in old)) for trial, row in rows]


def _superseded(counted: Sequence[Rollout], campaigns: Sequence[str]) -> list[Rollout]:
    """Return those on an old version of a card: the newest campaign with results has its own."""
    age: dict[str | None, int] = {name: index for index, name in enumerate(campaigns)}

    def card(rollout: Rollout) -> tuple[object, ...]:
        return rollout.embodiment, rollout.kind, rollout.task

    oldest_first = sorted(counted, key=lambda rollout: age.get(rollout.campaign, -1))
    current = {card(rollout): rollout.card_version for rollout in oldest_first}
    return [rollout for rollout in counted if rollout.card_version != current[card(rollout)]]
