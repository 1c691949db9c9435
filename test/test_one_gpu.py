"""One lab serves two checkpoints from one process, and the one on side A kills it."""

import subprocess
import sys
from contextlib import ExitStack, closing

from harness import wait_for
from harness.published import colosseum
from harness.scripted_site import TASK, ScriptedSite
from rc_arena.arena import Arena
from rc_arena.results.status import read_status
from rc_arena.results.tracks import read_results
from rc_arena.settings import ArenaSettings
from rc_core.records import MAX_RERUNS, Ending
from rc_core.states import Phase

BRIDGE = """
import os, sys
from rc_policy_sdk import Entry, serve_entries

def policy(observation):
    if sys.argv[2] == 'dies' and not observation.warm_up:
        os._exit(1)
    return [observation.positions] * 3

entries = [Entry(name, lambda: policy, embodiment='so101') for name in ('old', 'new')]
serve_entries(entries, arena=sys.argv[1], show_errors=True)
"""


def test_its_failure_counts_and_the_rival_gets_its_turn(tmp_path):
    def start_bridge(fate):
        command = [sys.executable, '-c', BRIDGE, arena.address, fate]
        stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        until(lambda: site.uplink.demand and site.uplink.demand.pairs)

    def until(condition):
        wait_for(lambda: site.turn() or condition(), lambda: site.trial.notice)

    def reach(phase):
        until(lambda: site.trial.phase == phase)

    def run_side():
        site.trial.confirm_scene()
        reach(Phase.READY)
        site.trial.start()
        reach(Phase.SCORING)

    ledger = tmp_path / 'ledger.db'
    settings = ArenaSettings(ledger=ledger, listen='127.0.0.1:0', offline_wait=0.05)
    with ExitStack() as stack:
        arena = stack.enter_context(closing(Arena(settings)))
        site = stack.enter_context(closing(ScriptedSite(tmp_path / 'site', 'lab', arena.address)))
        start_bridge('dies')
        site.uplink.claim(TASK, False, 'operator')
        reach(Phase.PREPARING)
        run_side()
        site.trial.score('A', 0, False, ())
        for _ in range(MAX_RERUNS + 1):
            site.trial.confirm_scene()
            reach(Phase.PREPARING)
        start_bridge('lives')
        run_side()
        endings = [attempt.ending for attempt in site.trial.assignment.attempts]
        site.trial.score('B', 1, True, ())
        site.trial.submit('B', '')
        until(lambda: not site.journal.uploads_waiting())

    assert endings == [Ending.POLICY_FAULT, *[Ending.ARENA_FAULT] * 4, Ending.BUDGET]
    colosseum('arena', 'end-shift', ledger)
    (pair,) = read_results(ledger).pairs()
    assert (pair.success_a, pair.success_b, pair.rerun_b) == (False, True, False)
    assert [policy['reruns'] for policy in read_status(ledger)['policies']] == [0, 0]
