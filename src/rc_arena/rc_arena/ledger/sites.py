"""Enters sites' pauses, and looks up how each site's newest trials went."""

from datetime import datetime
from typing import NamedTuple

from rc_arena.ledger.store import Ledger, timestamp
from rc_arena.records import Cause, KnownSite

# Conditions on a row of `states`, named `trial`, with their parameters. The relay's last record,
# and not the site's word, says whether the trial could have gone on.
GIVEN_UP = """(trial.state in ('void', 'abandoned', 'expired') and not coalesce((
    select cause in (select value from json_each(:not_served))
        or (cause in (select value from json_each(:policy_faults)) and not calls)
    from rollouts where assignment_id = trial.id order by rollouts.seq desc limit 1), 0))"""
EXCUSED = 'trial.id in (select assignment_id from excuses)'
GIVEN_UP_VALUES = {
    'not_served': [Cause.OFFLINE, Cause.LOAD_TIMEOUT, Cause.SHUTDOWN, Cause.ARENA_ERROR],
    'policy_faults': [Cause.CRASH, Cause.HANG, Cause.DISCONNECT, Cause.BAD_REPLY],
}


class Pause(NamedTuple):
    """Holds the newest decision to pause or to resume a site."""

    paused: bool
    reason: str
    last_assignment: int  # the `seq` of the newest trial at that time


class RecentTrial(NamedTuple):
    seq: int
    id: str
    given_up: bool  # it could have gone on
    dropped: bool  # given up, with no outage to excuse it


def add_pause(ledger: Ledger, site: str, paused: bool, reason: str) -> None:
    pause = Pause(paused, reason, ledger.newest('assignments'))
    ledger.append('pauses', {'site': site, **pause._asdict()})


def read_pause(ledger: Ledger, site: str) -> Pause | None:
    for row in reversed(ledger.rows('pauses', site=site)):
        return Pause(bool(row['paused']), row['reason'], row['last_assignment'])
    return None


def read_paused(ledger: Ledger) -> dict[str, str]:
    """Return the reason for each site that is paused."""
    newest = {row['site']: row for row in ledger.rows('pauses')}
    return {site: row['reason'] for site, row in newest.items() if row['paused']}


def read_recent_trials(
    ledger: Ledger, site: KnownSite, count: int, *, scripted: bool, card: bool = False
) -> list[RecentTrial]:
    """Return a site's ranked trials of one robot, kind and track, newest first.

    Trials of another robot, kind or track neither make up for a drop nor dilute it.
    """
    rows = ledger.execute(
        f"""select seq, id, {GIVEN_UP}, {EXCUSED} from states trial
        where (site, embodiment, simulated) = (:site, :embodiment, :simulated)
            and (simulated or scripted = :scripted) and (card_version is not null) = :card
            and not (practice or supervised)
        order by seq desc limit :count""",
        site=site.name,
        embodiment=site.embodiment,
        simulated=site.simulated,
        scripted=scripted,
        card=card,
        count=count,
        **GIVEN_UP_VALUES,
    )
    return [
        RecentTrial(seq, trial, bool(given_up), dropped=bool(given_up and not excused))
        for seq, trial, given_up, excused in rows
    ]


def time_of_draw(ledger: Ledger, site: str, back: int) -> datetime | None:
    """Return when a site drew a trial, counting back from its newest, which is 1."""
    drawn = ledger.value(
        """select recorded_at from assignments where site = :site
        order by seq desc limit 1 offset :skipped""",
        site=site,
        skipped=back - 1,
    )
    return datetime.fromisoformat(drawn) if drawn else None


def was_overtaken(ledger: Ledger, assignment_id: str, by: datetime) -> bool:
    """Tell whether a trial expired, and its site had closed a later one by that moment."""
    return bool(
        ledger.value(
            """select 1 from expiries
            cross join assignments late on late.id = expiries.assignment_id
            cross join assignments later on later.site = late.site and later.seq > late.seq
            cross join closures on closures.assignment_id = later.id
            where late.id = :id and closures.recorded_at <= :moment""",
            id=assignment_id,
            moment=timestamp(by),
        )
    )
