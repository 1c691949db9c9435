"""What a ledger says about closed trials on cards. Nothing here tells who runs next."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from sqlite_utils import Database

from rc_arena.records import kind_of
from rc_arena.results.pairs import excluded_ids
from rc_core.cards import Card
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_core.records import Outcome, Verdict
from rc_ranking import CardRollouts, Rollout, rollouts_of


class ClosedTrial(NamedTuple):
    outcome: str
    excluded: bool
    corrected: bool
    veiled: bool  # its block is not complete, so its policy and checkpoint are blank
    rollout: Rollout  # with corrections applied

    @property
    def counts(self) -> bool:
        return self.outcome == Outcome.COMPLETE and not self.excluded and not self.veiled


def closed_trials(db: Database, campaign: str | None = None) -> list[ClosedTrial]:
    """Of one campaign or of all, in the order of their draws."""
    campaigns = [name for (name,) in db.execute('select name from campaigns order by seq')]
    if campaign is not None and campaign not in campaigns:
        raise UserError(
            unknown('campaign', campaign, campaigns) if campaigns else 'there is no campaign'
        )
    cards = {
        version: Card.model_validate_json(card)
        for version, card in db.execute('select version, card from cards')
    }
    planned: dict[str, list[str]] = defaultdict(list)
    for name, version in db.execute(
        """select distinct campaign, card_version from checkpoints
        where campaign not in (select campaign from campaign_endings)"""
    ):
        planned[name].append(cards[version].name)
    excluded = excluded_ids(db)
    corrections = {
        row['assignment_id']: row
        for row in db.query("select * from amendments where action = 'correct' order by seq")
    }
    rows = db.query(
        f"""select trial.*, outcome, policy, progress, success, conditions_met,
            trial.id in veiled as veiled,
            exists (select 1 from counted_attempts run where run.assignment_id = trial.id
                and ending in {Verdict.ZERO.endings}) as safety_stop
        from assignments trial cross join closures on closures.assignment_id = trial.id
        left join last_scores score on score.assignment_id = trial.id
        left join checkpoints c on (c.campaign, c.card_version, c.checkpoint)
            = (trial.campaign, trial.card_version, policy_a)
        where trial.card_version is not null and (:campaign is null or trial.campaign = :campaign)
        order by trial.seq""",
        {'campaign': campaign},
    )
    trials = [
        ClosedTrial(
            outcome=row['outcome'],
            excluded=row['id'] in excluded,
            corrected=row['id'] in corrections,
            veiled=bool(row['veiled']),
            rollout=_rollout(
                row,
                corrections.get(row['id'], row),
                cards[row['card_version']],
                planned[row['campaign']],
            ),
        )
        for row in rows
    ]
    return _mark_superseded(trials, campaigns)


def counted(trials: Iterable[ClosedTrial]) -> list[Rollout]:
    return [trial.rollout for trial in trials if trial.counts]


def rollouts_in(db: Database, campaign: str | None = None) -> CardRollouts:
    """The trials that count, with notes on those that do not."""
    trials = closed_trials(db, campaign)
    complete = [trial for trial in trials if trial.outcome == Outcome.COMPLETE]
    counts = {
        'Trials that wait until their block is complete, to keep the operator blind': sum(
            trial.veiled and not trial.excluded for trial in complete
        ),
        'Trials that the organiser excluded': sum(trial.excluded for trial in complete),
        'Trials whose score the organiser corrected': sum(t.corrected and t.counts for t in trials),
        'Void or abandoned trials, which have no score': len(trials) - len(complete),
    }
    notes = tuple(f'{what}: {count}.' for what, count in counts.items() if count)
    return replace(rollouts_of(counted(trials)), notes=notes)


def _rollout(row: dict[str, Any], score: dict[str, Any], card: Card, planned: list[str]) -> Rollout:
    met = json.loads(score['conditions_met'] or '[]')
    return Rollout(
        policy='' if row['veiled'] else row['policy'] or row['policy_a'],
        checkpoint=None if row['veiled'] else row['policy_a'],
        task=card.name,
        progress=score['progress'],
        success=None if score['success'] is None else bool(score['success']),
        safety_stop=bool(row['safety_stop']),
        embodiment=row['embodiment'],
        kind=kind_of(row['practice'], row['simulated'], row['scripted']),
        card_version=row['card_version'],
        campaign=row['campaign'],
        campaign_cards=' '.join(sorted(planned)) or None,
        site=row['site'],
        date=datetime.fromisoformat(row['recorded_at']),
        id=row['id'],
        conditions=tuple(zip(card.conditions, met, strict=True)) if met else (),
    )


def _mark_superseded(trials: list[ClosedTrial], campaigns: Sequence[str]) -> list[ClosedTrial]:
    """A card's current version is that of the newest campaign with results on it."""
    age: dict[str | None, int] = {name: index for index, name in enumerate(campaigns)}

    def card(rollout: Rollout) -> tuple[object, ...]:
        return rollout.embodiment, rollout.kind, rollout.task

    oldest_first = sorted(counted(trials), key=lambda rollout: age.get(rollout.campaign, -1))
    current = {card(rollout): rollout.card_version for rollout in oldest_first}
    return [
        trial._replace(rollout=replace(trial.rollout, superseded=True))
        if trial.counts and trial.rollout.card_version != current[card(trial.rollout)]
        else trial
        for trial in trials
    ]
