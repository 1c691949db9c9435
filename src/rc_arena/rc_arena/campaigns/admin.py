"""Starts and ends campaigns: which checkpoint of each policy runs on each card, how often."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, StrictInt, field_validator, model_validator

from rc_arena.ledger import campaigns
from rc_arena.ledger.campaigns import Checkpoint
from rc_arena.ledger.cards import add_card
from rc_arena.ledger.store import writing
from rc_arena.records import PolicyLabel, PolicyName, checked_reason
from rc_core.cards import Card, load_card
from rc_core.errors import UserError
from rc_core.models import Identifier, Model, unknown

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
    with writing(ledger_path, create=True) as ledger, ledger.transaction():
        if campaign.name in campaigns.read_campaigns(ledger):
            raise UserError(
                f'the ledger has a campaign named {campaign.name}, which resumes by itself: '
                'a new one needs a new name'
            )
        campaigns.add_campaign(ledger, campaign.name, campaign.site, campaign.trials)
        earlier = campaigns.read_checkpoints(ledger)
        for card, checkpoints in cards.items():
            add_card(ledger, card)
            for policy, label in checkpoints.items():
                checkpoint = Checkpoint(campaign.name, card.version, policy, label)
                _check_unchanged(earlier, checkpoint, card)
                campaigns.add_checkpoint(ledger, checkpoint)


def end_campaign(ledger_path: Path, name: str, reason: str) -> None:
    """Offer no more of a campaign's trials. Its complete blocks still count."""
    with writing(ledger_path) as ledger:
        known = campaigns.read_campaigns(ledger)
        if name not in known:
            raise UserError(unknown('campaign', name, known) if known else 'there is no campaign')
        if known[name].ended:
            raise UserError(f'the campaign {name} has ended already')
        campaigns.add_ending(ledger, name, checked_reason(reason))


def _check_unchanged(earlier: list[Checkpoint], new: Checkpoint, card: Card) -> None:
    """Refuse other weights under a policy's name, since campaigns on one card add up."""
    for old in earlier:
        if old.policy != new.policy and old.policy.lower() == new.policy.lower():
            raise UserError(f'{new.policy} is spelt {old.policy} in campaign {old.campaign}')
        same_place = (old.card_version, old.policy) == (new.card_version, new.policy)
        if same_place and old.checkpoint != new.checkpoint:
            raise UserError(
                f'campaign {old.campaign} has {old.checkpoint} as {new.policy} on '
                f'{card.name}: give the policy with {new.checkpoint} another name'
            )
