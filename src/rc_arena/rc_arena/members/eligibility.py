"""Decides which policies may run at which sites, from what a shared arena's ledger says."""

from dataclasses import dataclass, field

from rc_arena.ledger.admissions import Stage, is_admitted, read_stages
from rc_arena.ledger.sites import read_paused
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.tokens import is_shared
from rc_arena.members.load_waits import slow_load_notice
from rc_arena.records import Entry, KnownSite, PolicyKey


@dataclass(frozen=True)
class Eligibility:
    """Holds the pauses and admissions in memory, for the draws.

    A single lab has none, and lets any policy run anywhere.
    """

    shared: bool = False
    paused: dict[str, str] = field(default_factory=dict)
    stages: dict[PolicyKey, Stage] = field(default_factory=dict)

    @classmethod
    def read(cls, ledger: Ledger) -> 'Eligibility':
        return cls(is_shared(ledger), read_paused(ledger), read_stages(ledger))

    def may_run(self, entry: Entry, site: KnownSite) -> bool:
        if not self.shared:
            return True
        barred = self.stages.get(entry.key) in (None, Stage.HELD)
        return not barred and entry.organisation != site.organisation

    def is_new(self, entry: Entry, simulated: bool) -> bool:
        return self.shared and not is_admitted(self.stages.get(entry.key), simulated)

    def pause_notice(self, site: str) -> str:
        if site not in self.paused:
            return ''
        return f"this site is paused: {self.paused[site]}. The arena's organiser can resume it"

    def welcome(self, entry: Entry) -> list[str]:
        """Return what its team should know of a policy that it offers."""
        notices = [self._standing(entry)]
        if self.shared and not entry.tuned_on:
            notices.append(slow_load_notice(entry.label, entry.load_seconds))
        return list(filter(None, notices))

    def _standing(self, entry: Entry) -> str:
        stage = self.stages.get(entry.key)
        if stage is Stage.HELD:
            return f"{entry.label} is held back, and is not drawn: ask the arena's organiser"
        if stage is Stage.SIMULATED and not entry.scripted:
            return f'{entry.label} is ranked in simulation; real robots need supervised pairs first'
        if not entry.tuned_on and self.is_new(entry, entry.scripted):
            return f'{entry.label} is new here: it needs a format check and a few supervised pairs'
        return ''
