"""Enters and looks up campaigns and their checkpoints."""

from typing import NamedTuple

from rc_arena.ledger.store import Ledger


class Campaign(NamedTuple):
    """Says where a campaign runs, how many trials it asks for, and whether it has ended."""

    name: str
    site: str
    trials: int  # of each checkpoint on each card
    ended: bool


class Checkpoint(NamedTuple):
    """Says which checkpoint of a policy a campaign runs on a card."""

    campaign: str
    card_version: str
    policy: str
    checkpoint: str


class Turn(NamedTuple):
    """Names one checkpoint's place in one block."""

    checkpoint: str
    block: int
    simulated: bool


def add_campaign(ledger: Ledger, name: str, site: str, trials: int) -> None:
    ledger.append('campaigns', {'name': name, 'site': site, 'trials': trials})


def add_ending(ledger: Ledger, campaign: str, reason: str) -> None:
    ledger.append('campaign_endings', {'campaign': campaign, 'reason': reason})


def add_checkpoint(ledger: Ledger, checkpoint: Checkpoint) -> None:
    ledger.append('checkpoints', checkpoint._asdict())


def read_campaigns(ledger: Ledger) -> dict[str, Campaign]:
    """Return each campaign by its name, oldest first."""
    rows = ledger.execute("""
        select name, site, trials, name in (select campaign from campaign_endings)
        from campaigns order by seq""")
    return {name: Campaign(name, site, trials, bool(ended)) for name, site, trials, ended in rows}


def read_checkpoints(ledger: Ledger) -> list[Checkpoint]:
    """Return the checkpoints of all campaigns, oldest first."""
    rows = ledger.execute(
        'select campaign, card_version, policy, checkpoint from checkpoints order by seq'
    )
    return [Checkpoint(*row) for row in rows]


def read_completed(ledger: Ledger, campaign: str, card: str) -> set[Turn]:
    """Return the turns on a card that have a score in a completed trial.

    They tell who runs next. They are for the draw, and only their number may be shown.
    """
    rows = ledger.execute(
        """select policy, block, simulated
        from states trial cross join sides on sides.assignment_id = trial.id
        cross join counted_scores score on score.seq = sides.seq
        where (campaign, card_version) = (:campaign, :card)
            and block is not null and state = 'complete' and progress is not null""",
        campaign=campaign,
        card=card,
    )
    return {Turn(checkpoint, block, bool(simulated)) for checkpoint, block, simulated in rows}


def read_blind_trials(ledger: Ledger) -> list[str]:
    """Return the ids of the ended trials that a running campaign or an open shift keeps blind."""
    rows = ledger.execute("""
        select id from campaigns cross join states trial on trial.campaign = name
        where name not in (select campaign from campaign_endings) and state != 'open'
            and not exists (select 1 from named_sides where assignment_id = trial.id)
        union select id from held_trials""")
    return [trial for (trial,) in rows]
