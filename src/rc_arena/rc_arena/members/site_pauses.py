"""Pauses sites that drop pairs, and decides whose doing each drop was."""

from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import Any

from sqlite_utils import Database

from rc_arena.ledger.store import Ledger
from rc_arena.records import Cause, Draw, KnownSite
from rc_core.errors import UserError
from rc_core.models import Identifier, Line, Model, parse, unknown

# So many dropped among so many of a site's newest assignments pause it.
PAUSE_AT = ((8, 20), (25, 100))

_NOT_SERVED = (Cause.OFFLINE, Cause.LOAD_TIMEOUT, Cause.SHUTDOWN, Cause.ARENA_ERROR)
_POLICY_FAULTS = (Cause.CRASH, Cause.HANG, Cause.DISCONNECT, Cause.BAD_REPLY)

# Over `states`. The relay's last record, not the site's word, says whether it could have gone on.
_GIVEN_UP = f"""state in ('void', 'abandoned', 'expired') and not coalesce((
    select cause in {tuple(c.value for c in _NOT_SERVED)}
        or (cause in {tuple(c.value for c in _POLICY_FAULTS)} and not calls)
    from rollouts where assignment_id = id order by rollouts.seq desc limit 1), 0)"""
DROPPED_BY_SITE = f'{_GIVEN_UP} and id not in (select assignment_id from excuses)'

# A site's trials of one robot, kind and track. Those of another neither pay a debt nor dilute it.
_SERIES = (
    '({0}site, {0}embodiment, {0}simulated, {0}scripted > {0}simulated, {0}card_version is null)'
)
_COUNTS = 'not ({0}practice or {0}supervised)'
# Dropped pairs whose policies the site is still to get again, and which must not be named.
OWED = f"""select id from states dropped
    where state in ('void', 'abandoned', 'expired') and organisation != ''
    and card_version is null and {_COUNTS.format('')} and not exists (
        select 1 from assignments later cross join closures on assignment_id = later.id
        where {_SERIES.format('later.')} = {_SERIES.format('dropped.')} and later.seq > dropped.seq
        and {_COUNTS.format('later.')} and outcome = 'complete')"""


class _Pause(Model):
    site: Identifier
    paused: bool
    reason: Line


def owed_ids(db: Database) -> set[str]:
    return {pair_id for (pair_id,) in db.execute(OWED)}


def newest_assignments(
    ledger: Ledger, site: KnownSite, count: int, *, scripted: bool, card: bool = False
) -> list[dict[str, Any]]:
    """Those of one series that would have counted, newest first."""
    return list(
        ledger.db.query(
            f"""select seq, policy_a, policy_b, ordered_for,
                {_GIVEN_UP} as given_up, {DROPPED_BY_SITE} as dropped
            from states where {_SERIES.format('')} = (?, ?, ?, ?, ?) and {_COUNTS.format('')}
            order by seq desc limit ?""",
            [
                site.name,
                site.embodiment,
                site.simulated,
                scripted > site.simulated,
                not card,
                count,
            ],
        )
    )


def pause_if_due(ledger: Ledger, ended: Draw) -> None:
    site, card = ended.site.name, bool(ended.assignment.task.card)
    if ledger.rows('closures', assignment_id=ended.assignment.id, outcome='complete'):
        return
    standing = ledger.rows('pauses', site=site)[-1:]
    if any(row['paused'] for row in standing):
        return
    forgiven = standing[0]['last_assignment'] if standing else 0
    newest = newest_assignments(
        ledger, ended.site, PAUSE_AT[-1][1], scripted=ended.scripted, card=card
    )
    dropped = [row['dropped'] for row in newest if row['seq'] > forgiven]
    for limit, window in PAUSE_AT:
        if sum(dropped[:window]) >= limit:
            reason = (
                f'it dropped {sum(dropped[:window])} of its last {len(dropped[:window])} trials'
            )
            _append(ledger, _Pause(site=site, paused=True, reason=reason))
            return


def exclude_if_unblinded(ledger: Ledger, closed: Draw, delay: timedelta) -> None:
    """An expired pair is drawn again, and the pages name the policies of that one in time."""
    public = (datetime.now(timezone.utc) - delay).isoformat(timespec='milliseconds')
    shown = ledger.db.execute(
        """select 1 from expiries cross join assignments late on late.id = expiries.assignment_id
        cross join closures own on own.assignment_id = late.id and own.outcome = 'complete'
        cross join assignments later on later.site = late.site and later.seq > late.seq
        cross join closures on closures.assignment_id = later.id
        where late.id = ? and closures.recorded_at <= ?""",
        [closed.assignment.id, public],
    )
    if shown.fetchone():
        reason = "It had expired, and was completed after its site's later results were public"
        row = {'assignment_id': closed.assignment.id, 'action': 'exclude', 'reason': reason}
        ledger.append('amendments', row)


def excuse(ledger: Ledger, assignment_ids: Iterable[str], reason: str) -> None:
    for assignment_id in assignment_ids:
        if not ledger.rows('excuses', assignment_id=assignment_id):
            ledger.append('excuses', {'assignment_id': assignment_id, 'reason': reason})


def set_paused(ledger: Ledger, site: str, paused: bool, reason: str) -> None:
    """An organiser's word. A site that is resumed starts with a clean count."""
    sites = {row['name'] for row in ledger.rows('tokens', role='site')}
    if site not in sites:
        raise UserError(unknown('site', site, sorted(sites)) if sites else 'no site is invited')
    if (site in read_paused(ledger)) == paused:
        raise UserError(f'the site {site} is {"already" if paused else "not"} paused')
    _append(ledger, parse(_Pause, {'site': site, 'paused': paused, 'reason': reason}))


def read_paused(ledger: Ledger) -> dict[str, str]:
    """The reason, by site."""
    newest = {row['site']: row for row in ledger.db.query('select * from pauses order by seq')}
    return {site: row['reason'] for site, row in newest.items() if row['paused']}


def _append(ledger: Ledger, pause: _Pause) -> None:
    ledger.append('pauses', pause.model_dump() | {'last_assignment': ledger.newest('assignments')})
