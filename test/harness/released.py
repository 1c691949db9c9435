"""The folders that the first release left behind. data/v1/make_arenas.py says what they hold."""

import tarfile
from contextlib import closing
from pathlib import Path

from harness import wait_for
from harness.scripted_site import ScriptedSite
from rc_arena.arena import Arena
from rc_arena.ledger.shifts import end_shifts
from rc_arena.ledger.store import writing
from rc_arena.results import read_results
from rc_arena.settings import ArenaSettings

# The progress in the lab's pairs that count, and in the pair that waits in its site's outbox.
DELIVERED, WAITING = [(1, 0.25), (0.75, 0.5)], (0.125, 0.875)


def unpack(name, folder):
    """Return the ledger of the 'lab' or of the 'shared' arena."""
    with tarfile.open(Path(__file__).parents[1] / 'data/v1/arenas.tar.xz') as archive:
        own = [member for member in archive if member.name.startswith(f'{name}/')]
        archive.extractall(folder, own, filter='data')
    return folder / name / 'ledger.db'


def progress(ledger):
    return [(pair.progress_a, pair.progress_b) for pair in read_results(ledger).pairs()]


def deliver(ledger, pairs, site_folder=None, act=lambda trial: None):
    """Run the site beside an arena, until so many pairs count and it has sent all that it can."""
    settings = ArenaSettings(ledger=ledger, listen='127.0.0.1:0')
    with (
        closing(Arena(settings)) as arena,
        closing(
            ScriptedSite(site_folder or ledger.with_name('site'), 'lab', arena.address)
        ) as site,
    ):
        act(site.trial)

        def delivered():
            site.turn()
            waiting = site.journal.next_upload(site.uplink.refused)
            with writing(ledger) as opened:
                end_shifts(opened, 'ended', 'command')
            return not waiting and len(progress(ledger)) == pairs

        wait_for(delivered, lambda: f'{progress(ledger)} {site.uplink.refused}')
        return site.uplink.refused
