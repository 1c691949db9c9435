"""Starts and ends campaigns: which checkpoint of each policy runs on each card, how often."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, StrictInt, field_validator, model_validator

from rc_arena.ledger.schema import writing
from rc_arena.ledger.store import Ledger
from rc_arena.records import PolicyLabel, PolicyName
from rc_core.cards import Card, load_card
from rc_core.errors import UserError
from rc_core.models import Identifier, Line, Model, parse, unknown

DEFAULT_TRIALS = 25

Checkpoints = Annotated[dict[PolicyName, PolicyLabel], Field(min_length=1, max_length=32)]


class CampaignFile(Model):
    """Validates the file in which an organiser describes a campaign."""

    name: Identifier
    site: Identifier
    trials: Annotated[StrictInt, Field(ge=1, le=1000)] = DEFAULT_TRIALS
    cards: Annotated[dict[str, Checkpoints], Field(min_length=1, max_length=100)]

    @field_validator('cards')
    @classmethod
    def _check_distinct(cls, cards: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
        for card, checkpoints in cards.items():
            if len(set(checkpoints.values())) < len(checkpoints):
                raise ValueError(f'two policies have the same checkpoint for {card}')
        return cards

    @model_validator(mode='after')
    def _check_spelling(self) -> 'CampaignFile':
        spellings: dict[str, str] = {}
        for policy in (policy for policies in self.cards.values() for policy in policies):
            if (first := spellings.setdefault(policy.lower(), policy)) != policy:
                raise ValueError(f'one policy is spelt both {first} and {policy}')
        return self


class _Ending(Model):
    campaign: str
    reason: Line


def _load_cards(campaign: CampaignFile, folder: Path) -> dict[Card, dict[str, str]]:
    cards: dict[Card, dict[str, str]] = {}
    try:
        for name, checkpoints in campaign.cards.items():
            card = load_card(name, folder)
            if any(card.name == other.name for other in cards):
                raise UserError(f'two cards are named {card.name}')
            cards[card] = checkpoints
        if len(robots := sorted({card.embodiment for card in cards})) > 1:
            raise UserError(f'a site has one robot, and these are for {" and ".join(robots)}')
    except UserError as error:
        raise UserError(f'cards: {error}') from None
    return cards


def start_campaign(ledger_path: Path, campaign: CampaignFile, folder: Path = Path()) -> None:
    """Enter a campaign in the ledger. A running arena offers its trials within a second.

    The paths of cards' files count from `folder`.
    """
    cards = _load_cards(campaign, folder)
    with writing(ledger_path, create=True) as db, (ledger := Ledger(db)).transaction():
        if ledger.rows('campaigns', name=campaign.name):
            raise UserError(
                f'the ledger has a campaign named {campaign.name}, which resumes by itself: '
                'a new one needs a new name'
            )
        ledger.append('campaigns', campaign.model_dump(exclude={'cards'}))
        for card, checkpoints in cards.items():
            ledger.add_card(card)
            for policy, checkpoint in checkpoints.items():
                _check_unchanged(ledger, card, policy, checkpoint)
                row = {'card_version': card.version, 'policy': policy, 'checkpoint': checkpoint}
                ledger.append('checkpoints', {'campaign': campaign.name, **row})


def end_campaign(ledger_path: Path, name: str, reason: str) -> None:
    """Offer no more of a campaign's trials. Its complete blocks still count."""
    with writing(ledger_path) as db:
        ledger = Ledger(db)
        names = [row['name'] for row in db.query('select name from campaigns')]
        if name not in names:
            raise UserError(unknown('campaign', name, names) if names else 'there is no campaign')
        if ledger.rows('campaign_endings', campaign=name):
            raise UserError(f'the campaign {name} has ended already')
        ending = parse(_Ending, {'campaign': name, 'reason': reason})
        ledger.append('campaign_endings', ending.model_dump())


def _check_unchanged(ledger: Ledger, card: Card, policy: str, checkpoint: str) -> None:
    """Campaigns on one card add up, which is right only for the same weights."""
    alike = 'policy = :name collate nocase and policy != :name'
    if other := next(
        ledger.db.table('checkpoints').rows_where(alike, {'name': policy}, limit=1), None
    ):
        raise UserError(f'{policy} is spelt {other["policy"]} in campaign {other["campaign"]}')
    for earlier in ledger.rows('checkpoints', card_version=card.version):
        if earlier['policy'] == policy and earlier['checkpoint'] != checkpoint:
            raise UserError(
                f'campaign {earlier["campaign"]} has {earlier["checkpoint"]} as {policy} on '
                f'{card.name}: give the policy with {checkpoint} another name'
            )
