"""A network that stands still in mid-rollout, for longer than a policy may take for a call."""

import threading
import time
from contextlib import ExitStack, closing, suppress

import pytest

from harness import wait_for
from harness.founded import Founded
from harness.proxy import Proxy
from harness.scripted_site import SO101, TASK, ScriptedSite, counting_policy
from rc_arena.arena import Arena
from rc_arena.ledger.store import snapshot, writing
from rc_arena.ledger.tokens import read_tokens
from rc_arena.members.accounts import revoke_token
from rc_arena.relay.outages import AFTERMATH, LONG_SILENCE, PULSE_OVERDUE, PulseClock
from rc_core.errors import UserError
from rc_core.states import Phase
from rc_policy_sdk import serve

CALL_DEADLINE = 2.5
STALL = CALL_DEADLINE + 1


@pytest.mark.parametrize('whose', ['the site', 'the arena'])
def test_a_stall_is_ridden_out_replays_nothing_and_is_not_charged_to_the_policy(tmp_path, whose):
    founded = Founded(tmp_path / 'arena', call_deadline=CALL_DEADLINE)
    asked, stalled = threading.Event(), threading.Event()

    def policy(observation):
        if observation.step == 3:
            asked.set()
            stalled.wait()
        return counting_policy(0, observation)

    def offer(name, invitation):
        with suppress(UserError):  # its token is revoked at the end
            serve(policy, name=name, embodiment=SO101.name, arena=invitation)

    def dismiss():
        with writing(founded.settings.ledger) as opened:
            for token in read_tokens(opened):
                revoke_token(opened, token.id, 'the test is over')
        for thread in threads:
            thread.join()

    def until(condition):
        wait_for(lambda: site.turn() or condition(), lambda: site.trial.notice)

    with ExitStack() as stack:
        near, far = (stack.enter_context(closing(Proxy(founded.address))) for _ in range(2))
        threads = [
            threading.Thread(target=offer, args=(name, founded.invite('policy', name, far)))
            for name in ('one', 'two')
        ]
        invitation = founded.invite('site', 'north', near)
        stack.enter_context(closing(Arena(founded.settings)))
        for thread in threads:
            thread.start()
        stack.callback(dismiss)
        site = ScriptedSite(tmp_path / 'site', 'north', invitation)
        stack.callback(site.close)
        until(lambda: site.uplink.demand and site.uplink.demand.pairs)
        site.uplink.claim(TASK, False, 'operator')
        until(lambda: site.trial.phase == Phase.PREPARING)
        site.trial.confirm_scene()
        until(lambda: site.trial.phase == Phase.READY)
        site.trial.start()
        until(asked.is_set)
        with ExitStack() as stalls:
            for proxy in [near] if whose == 'the site' else [near, far]:
                stalls.enter_context(proxy.stalled())
            stalled.set()
            end = time.monotonic() + STALL
            until(lambda: time.monotonic() > end)
            assert len(site.robot.rows) == 3
        until(lambda: site.trial.phase == Phase.SCORING)
        assert [row[1] for row in site.robot.rows] == list(range(TASK.timeout_steps))
        assert [attempt.ending for attempt in site.trial.assignment.attempts] == ['budget']

        def relayed():
            with snapshot(founded.settings.ledger) as opened:
                query = 'select calls, late_calls, wait_seconds from rollouts'
                return opened.execute(query).fetchall()

        until(relayed)
        ((calls, late, charged),) = relayed()
        assert (calls, late) == (3, 0)
        assert charged < CALL_DEADLINE


def test_a_policys_clock_stands_while_its_site_is_not_heard():
    now = 0.0
    pulse_clock = PulseClock(lambda: now)
    pulse_clock.hear(pulse=True)
    now = 5.0
    assert (pulse_clock.now(), pulse_clock.lost_touch) == (PULSE_OVERDUE, False)
    pulse_clock.hear(pulse=True)
    now += 1
    assert pulse_clock.now() == PULSE_OVERDUE + 1
    now += LONG_SILENCE + 1
    assert pulse_clock.lost_touch
    for _ in range(int(AFTERMATH) + 1):
        pulse_clock.hear(pulse=True)
        now += 1
    assert not pulse_clock.lost_touch
