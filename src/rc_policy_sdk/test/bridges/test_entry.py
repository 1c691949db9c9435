"""Every shipped bridge, and the agent, entering a shared arena through its format check."""

import sqlite3
import threading
from contextlib import closing, suppress

import numpy as np
import pytest

from harness import wait_for
from harness.provider import Provider
from rc_arena.arena import Arena
from rc_arena.ledger.tokens import Holder
from rc_arena.members.setup import found_arena, invite
from rc_arena.settings import read_settings
from rc_core.client.connection_check import check_connection
from rc_core.errors import UserError
from rc_core.proto.v1.policy_pb2 import Offer
from rc_policy_sdk.loader import PolicyLoader
from rc_policy_sdk.messages import write_entry
from rc_policy_sdk.slot import Slot

BODY = ('left_arm', 'right_arm', 'left_hand', 'right_hand', 'waist')
G1 = {
    'video': ['ego_view'],
    'video_steps': [0],
    'state_keys': ['left_leg', 'right_leg', *BODY],
    'action_keys': [*BODY, 'base_height_command', 'navigate_command'],
    'language': 'annotation.human.task_description',
}


def stand_still(request):
    actions = {key: request['state'][key].repeat(50, axis=1) for key in BODY}
    height, walk = np.full((1, 50, 1), 0.74), np.zeros((1, 50, 3))
    return actions | {'base_height_command': height, 'navigate_command': walk}


def hold_pose(request):
    return request['observation/state']


@pytest.fixture
def enter(tmp_path):
    """Offers an entry until the arena has judged it, and gives the ledger's rows of a query."""
    folder, invitation = tmp_path / 'arena', tmp_path / 'invitation'
    found_arena(folder, '127.0.0.1:1', Holder(role='organiser', organisation='a', name='a'), {})
    settings = read_settings(folder).model_copy(update={'listen': '127.0.0.1:0', 'pages': 'off'})

    def rows(query):
        with closing(sqlite3.connect(settings.ledger)) as db:
            return db.execute(query).fetchall()

    def enter(entry):
        slot = Slot(PolicyLoader([entry]), Offer(entries=[write_entry(entry, 0)]), str(invitation))

        def run():
            with suppress(UserError):
                slot.run()

        (thread := threading.Thread(target=run, daemon=True)).start()
        wait_for(lambda: rows('select * from admissions') or not thread.is_alive(), 'a verdict')
        slot.close()
        thread.join()
        assert rows('select stage, reason from admissions') == [
            ('checked', 'it passed the format check')
        ]
        return rows

    with closing(Arena(settings)) as arena:
        holder = Holder(role='policy', organisation='team', name='team')
        invite(settings.model_copy(update={'address': arena.address}), holder, invitation)
        wait_for(
            lambda: [*check_connection(str(invitation), 'policy')][-1].level == 'ok', 'the token'
        )
        yield enter


@pytest.mark.parametrize(
    ('kind', 'profile', 'model', 'settings'),
    [
        ('openpi', 'pi05_droid', lambda _: np.zeros((15, 8)), {}),
        ('openpi', 'so101_percent', hold_pose, {}),
        ('roboarena', None, None, {}),
        ('gr00t', 'gr00t_droid', None, {}),
        ('gr00t', 'gr00t_g1', stand_still, G1),
        ('act', 'molmoact2_droid', None, {}),
        ('act', 'molmoact2_yam', None, {'cameras': ('top_cam', 'left_cam', 'right_cam')}),
    ],
)
def test_a_bridge_passes_the_format_check(team, enter, kind, profile, model, settings):
    server = team.server(kind, model, **settings)
    (entry,) = team.entries(**{kind: server.url}, profile=profile, open_source=True)
    assert enter(entry)('select open_source from policies') == [(1,)]
    assert server.requests


def test_the_agent_passes_without_asking_its_provider(team, enter, monkeypatch, caplog):
    monkeypatch.setenv('TEST_KEY', 'sk-test-0123456789abcdef')
    with closing(Provider()) as provider:
        where = {'agent_url': provider.url('compatible'), 'agent_key_env': 'TEST_KEY'}
        (entry,) = team.entries(agent='compatible:model-1', embodiment='so101', **where)
        rows = enter(entry)
        assert len(provider.requests) == 1  # the test request of every start, with or without arena
    assert (rows('select * from notes'), rows('select open_source from policies')) == ([], [(0,)])
    assert 'is new here' in caplog.text
