"""Pauses sites that drop trials, and excludes a trial that was completed after its blind fell."""

from datetime import datetime

from rc_arena.ledger import sites
from rc_arena.ledger.amendments import add_exclusions
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.tokens import read_invited_sites
from rc_arena.ledger.trials import read_state
from rc_arena.records import Draw, checked_reason
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_core.records import Outcome

# So many dropped among so many of a site's newest assignments pause it.
PAUSE_AT = ((8, 20), (25, 100))


def pause_if_due(ledger: Ledger, ended: Draw) -> None:
    site, card = ended.site.name, bool(ended.assignment.task.card)
    is_whole = ended.assignment.finished == ended.assignment.sides
    if is_whole and read_state(ledger, ended.assignment.id) == Outcome.COMPLETE:
        return
    standing = sites.read_pause(ledger, site)
    if standing and standing.paused:
        return
    forgiven = standing.last_assignment if standing else 0
    recent = sites.read_recent_trials(
        ledger, ended.site, PAUSE_AT[-1][1], scripted=ended.scripted, card=card
    )
    dropped = [trial.dropped for trial in recent if trial.seq > forgiven]
    for limit, window in PAUSE_AT:
        last = dropped[:window]
        if sum(last) >= limit:
            reason = f'it dropped {sum(last)} of its last {len(last)} trials'
            sites.add_pause(ledger, site, True, reason)
            return


def exclude_if_unblinded(ledger: Ledger, closed: Draw, public: datetime) -> None:
    """Exclude an expired pair once the pages may have named the policies of its redraw.

    They may show whatever was closed by the moment `public`.
    """
    trial = closed.assignment.id
    complete = read_state(ledger, trial) == Outcome.COMPLETE
    if complete and sites.was_overtaken(ledger, trial, by=public):
        reason = "It had expired, and was completed after its site's later results were public"
        add_exclusions(ledger, [trial], 'trial', True, reason)


def set_paused(ledger: Ledger, site: str, paused: bool, reason: str) -> None:
    """Pause or resume a site on an organiser's word. A resumed site starts with a clean count."""
    known = sorted(read_invited_sites(ledger))
    if site not in known:
        raise UserError(unknown('site', site, known) if known else 'no site is invited')
    if (site in sites.read_paused(ledger)) == paused:
        raise UserError(f'the site {site} is {"already" if paused else "not"} paused')
    sites.add_pause(ledger, site, paused, checked_reason(reason))
