"""A person's shift at a single lab, through the site's own trial logic and uplink."""

import subprocess
import sys
from contextlib import ExitStack, closing

from harness import wait_for
from harness.scripted_site import TASK, ScriptedSite
from rc_arena.arena import Arena
from rc_arena.ledger.shifts import end_shifts
from rc_arena.ledger.store import snapshot, writing
from rc_arena.results.tracks import read_results
from rc_arena.settings import ArenaSettings
from rc_core.states import Phase

SERVER = """
import sys
from rc_policy_sdk import Entry, serve_entries

def load():
    return lambda observation: [observation.positions] * 3

serve_entries([Entry(name, load, embodiment='so101') for name in ('old', 'new')], arena=sys.argv[1])
"""


def test_a_slip_counts_until_the_shift_ends_and_a_late_one_is_told(tmp_path):
    def until(condition):
        wait_for(lambda: site.turn() or condition(), lambda: site.trial.notice)

    def run_trial():
        until(lambda: site.uplink.demand and site.uplink.demand.pairs)
        site.uplink.claim(TASK, False, 'Robin')
        until(lambda: site.trial.assignment)
        trial = site.trial.assignment.id
        for side in 'AB':
            site.trial.confirm_scene()
            until(lambda: site.trial.phase is Phase.READY)
            site.trial.start()
            until(lambda: site.trial.phase is Phase.SCORING)
            site.trial.score(side, 1, True, ())
        site.trial.submit('A', '')
        return trial

    ledger = tmp_path / 'ledger.db'
    with ExitStack() as stack:
        arena = stack.enter_context(
            closing(Arena(ArenaSettings(ledger=ledger, listen='127.0.0.1:0')))
        )
        site = stack.enter_context(closing(ScriptedSite(tmp_path / 'site', 'lab', arena.address)))
        server = subprocess.Popen([sys.executable, '-c', SERVER, arena.address])
        stack.callback(stack.enter_context(server).kill)

        # The end of the shift waits behind the closure and its correction.
        site.trial.correct_preference(run_trial(), 'B')
        site.uplink.end_shift('Robin', unblind=True)
        until(lambda: site.trial.last.submitted is None)
        assert [pair.preference for pair in read_results(ledger).pairs()] == ['B']

        second = run_trial()
        until(lambda: not site.journal.uploads_waiting())
        assert len(read_results(ledger)) == 1
        with writing(ledger) as opened:
            end_shifts(opened, 'ended', 'command')
        site.trial.strike(second, 'I have looked at the board')
        until(lambda: 'too late' in site.trial.notice)

    assert len(read_results(ledger)) == 2
    with snapshot(ledger) as opened:
        endings = opened.execute('select cause, trials from shift_endings').fetchall()
    assert endings == [('unblinded', 1), ('ended', 1)]
