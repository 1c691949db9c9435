"""Tells which of the connected policies each site may be given."""

import math
from typing import NamedTuple

from rc_arena.members import cameras
from rc_arena.members.eligibility import Eligibility
from rc_arena.records import Entry, KnownSite
from rc_arena.relay.slots import SlotRegistry
from rc_core.records import OPEN_TRACK, Shortage


class PairRequest(NamedTuple):
    """Counts the pairs that can be drawn for one robot and track."""

    embodiment: str
    track: str
    simulated: bool
    pairs: int
    shortage: str = ''  # why the open track has none, as a Shortage's value


class PolicyPool:
    """Joins the connected policies with what the ledger says of their eligibility."""

    def __init__(self, slots: SlotRegistry) -> None:
        self.slots = slots
        self.eligibility = Eligibility()

    def update_eligibility(self, eligibility: Eligibility) -> None:
        if eligibility != self.eligibility:
            self.eligibility = eligibility
            self.slots.changes.announce()

    def runnable(self, site: KnownSite) -> list[Entry]:
        """Return the policies that the site can and may run, in either track."""
        return [
            entry
            for entry in self._online_for(site.embodiment, site.simulated, site.name)
            if not cameras.lacking(entry, site)
            and not (site.no_hands and entry.action_space.startswith('cartesian'))
            and self.eligibility.may_run(entry, site)
        ]

    def left_out(self, site: KnownSite) -> str:
        """Tell a single lab which cameras it lacks. A shared arena's pool stays hidden."""
        if self.eligibility.shared:
            return ''
        online = self._online_for(site.embodiment, site.simulated, site.name)
        return cameras.notice_for_site(online, site)

    def eligible(self, site: KnownSite) -> list[Entry]:
        """Return those of the runnable policies that can be drawn in the open track."""
        return [
            entry
            for entry in self.runnable(site)
            if not entry.tuned_on
            and (site.supervises or not self.eligibility.is_new(entry, site.simulated))
        ]

    def shortage(self, site: KnownSite) -> Shortage:
        """Tell why the site can be served no pair, if it cannot."""
        if len(self.eligible(site)) > 1:
            return Shortage.NONE
        return self._shortage(site.embodiment)

    def _shortage(self, embodiment: str) -> Shortage:
        connected = sum(entry.embodiment == embodiment for entry in self.slots.online())
        return Shortage.INELIGIBLE if connected > 1 else Shortage.OFFLINE

    def loads_late(self, site: KnownSite) -> bool:
        """Tell whether loading ahead would gain the site nothing, and take slots from others."""
        return self.eligibility.shared and not any(e.load_seconds for e in self.runnable(site))

    def requests(self) -> list[PairRequest]:
        """Count the open track's pairs, for a site that has every camera."""
        requests = []
        for embodiment in sorted(self.slots.embodiments()):
            for simulated in (False, True):
                count = sum(not e.tuned_on for e in self._online_for(embodiment, simulated))
                pairs = math.comb(count, 2)
                shortage = '' if pairs else self._shortage(embodiment).value
                requests.append(PairRequest(embodiment, OPEN_TRACK, simulated, pairs, shortage))
        return requests

    def _online_for(self, embodiment: str, simulated: bool, site: str | None = None) -> list[Entry]:
        return [
            entry
            for entry in self.slots.online(site)
            if entry.embodiment == embodiment and (simulated or not entry.scripted)
        ]
