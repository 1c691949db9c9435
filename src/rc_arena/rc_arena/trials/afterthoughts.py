"""Decides whether a strike or a changed preference, which follow a closure, came in time."""

from datetime import datetime

from rc_arena.ledger import slips
from rc_arena.ledger.store import Ledger
from rc_arena.records import Draw
from rc_core.records import Afterthought


def rule_on(ledger: Ledger, draw: Draw, report: Afterthought, public: datetime) -> bool:
    """Tell whether the report counts. The pages may show what was closed by the moment `public`.

    One that is too late is kept all the same, since a site would send a refused one for ever.
    """
    counts = slips.read_ruling(ledger, report)
    if counts is None:
        is_newest = slips.is_newest_of_its_site(ledger, draw.assignment.id)
        counts = is_newest and _is_blind(ledger, draw, public)
        slips.add_ruling(ledger, report, counts=counts)
    return counts


def _is_blind(ledger: Ledger, draw: Draw, public: datetime) -> bool:
    trial = draw.assignment.id
    if not slips.is_named(ledger, trial):
        return True
    if draw.site.organisation:
        return not slips.was_closed_by(ledger, trial, public)
    # A single lab holds no scripted trial back, and ranks none with the real ones.
    return draw.scripted
