"""Enters sites' pauses, and looks up how each site's newest trials went."""

from datetime import datetime
from typing import NamedTuple

from rc_arena.ledger.dating import last_closure_by
from rc_arena.ledger.store import Ledger
from rc_arena.records import KnownSite

# Conditions on a row of `states`, named `trial`. The relay's last record, and not the site's word,
# says whether the trial could have gone on.
_SERVED = """'arena_fault' is not (
    select ending from rollouts where assignment_id = trial.id
    order by rollouts.seq desc limit 1)"""
GIVEN_UP = f"(trial.state in ('void', 'abandoned', 'expired') and (trial.struck or {_SERVED}))"
LOST = """(trial.state = 'complete' and exists (
    select 1 from counted_scores where assignment_id = trial.id and progress is null))"""
EXCUSED = 'trial.id in (select assignment_id from excuses)'
UNSERVED = f"(trial.state not in ('open', 'complete') and not {GIVEN_UP} and not {EXCUSED})"


class Pause(NamedTuple):
    """Holds the newest decision to pause or to resume a site."""

    paused: bool
    reason: str
    last_assignment: int  # the `seq` of the newest trial at that time


class RecentTrial(NamedTuple):
    """Says whether a site gave up one of its newest trials."""

    seq: int
    id: str
    given_up: bool  # it could have gone on
    dropped: bool  # given up or lost midway, with no outage to excuse it
    unserved: bool  # the relay could not serve it, though the arena measured no outage
    redrawn: bool  # it has the policies of the trial before it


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
        f"""select seq, id, {GIVEN_UP},
            trial.struck or (({GIVEN_UP} or ({LOST} and {_SERVED})) and not {EXCUSED}),
            {UNSERVED}, matchmaking = 'again'
        from states trial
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
    )
    return [RecentTrial(seq, trial, *map(bool, marks)) for seq, trial, *marks in rows]


def was_completed_late(ledger: Ledger, redraw: str) -> bool:
    """Tell whether a trial that this one was drawn to replace has been completed after all."""
    query = """select 1 from redraws cross join states on states.id = replaced_id
        where assignment_id = :id and state = 'complete'"""
    return bool(ledger.value(query, id=redraw))


def time_of_draw(ledger: Ledger, site: str, back: int) -> datetime | None:
    """Return when a site drew a trial, counting back from its newest, which is 1."""
    drawn = ledger.value(
        """select recorded_at from assignments where site = :site
        order by seq desc limit 1 offset :skipped""",
        site=site,
        skipped=back - 1,
    )
    return datetime.fromisoformat(drawn) if drawn else None


def was_last_supervised(ledger: Ledger, site: str) -> bool:
    query = 'select supervised from assignments where site = :site order by seq desc limit 1'
    return bool(ledger.value(query, site=site))


def was_overtaken(ledger: Ledger, assignment_id: str, by: datetime) -> bool:
    """Tell whether a trial expired, and its policies may have been named by that moment.

    That is so once its site has closed a later trial, or completed one that it was to replace.
    """
    first = ledger.value(
        """select min(seq) from (
            select closures.seq from expiries
            cross join assignments late on late.id = expiries.assignment_id
            cross join assignments later on later.site = late.site and later.seq > late.seq
            cross join closures on closures.assignment_id = later.id
            where late.id = :id
            union all
            select closures.seq from expiries cross join redraws using (assignment_id)
            cross join closures on closures.assignment_id = replaced_id
            where expiries.assignment_id = :id and outcome = 'complete')""",
        id=assignment_id,
    )
    return first is not None and first <= last_closure_by(ledger.db, by)
