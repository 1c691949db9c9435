import pytest

from rc_core.proto.v1.site_pb2 import ToSite
from rc_core.records import Ending
from rc_policy_bridge.exchange import Exchange

pytestmark = pytest.mark.quick


class Rig:
    def __init__(self):
        self.time, self.events, self.blind = 0.0, [], False
        self.exchange = Exchange(self, 2, lambda: self.time)
        self.relay(ready={'call_deadline': 120})

    def observe(self, call, step):
        if self.blind:
            raise ValueError('no camera')
        self.events.append(('observe', call, step))

    def execute(self, chunk, first_step):
        self.events.append(('execute', first_step))

    def finish(self, ending, detail):
        self.events.append(('finish', ending))

    def relay(self, **body):
        self.exchange.on_relay(ToSite(**body))

    def monitor(self, steps, queued=0, armed=True, ended=False):
        self.exchange.on_monitor(armed=armed, ended=ended, steps=steps, queued=queued)

    def wait(self, seconds):
        self.time += seconds
        self.exchange.check_deadlines()


def test_the_policy_sees_nothing_until_the_monitor_is_armed():
    rig = Rig()
    rig.monitor(0, armed=False)
    rig.wait(1000)
    assert rig.events == []


def test_it_observes_again_only_when_the_whole_chunk_has_run():
    rig = Rig()
    rig.monitor(0)
    rig.monitor(0)
    rig.relay(chunk={'call': 1, 'values': [0] * 6})
    rig.monitor(0)
    rig.monitor(1, queued=2)
    rig.wait(60)
    assert rig.events == [('observe', 1, 0), ('execute', 0)]
    rig.monitor(3)
    assert rig.events[2:] == [('observe', 2, 3)]


def test_a_late_reply_is_discarded_and_the_rollout_goes_on():
    rig = Rig()
    rig.monitor(0)
    rig.relay(late={'call': 1})
    rig.monitor(0)
    rig.relay(chunk={'call': 1, 'values': [0] * 6})
    assert rig.events == [('observe', 1, 0), ('observe', 2, 0)]


def test_done_ends_the_rollout_after_its_last_rows_even_if_the_policy_then_leaves():
    rig = Rig()
    rig.monitor(0)
    rig.relay(chunk={'call': 1, 'values': [0] * 4, 'done': True})
    rig.relay(ended={'ending': 'policy_fault'})
    rig.monitor(1, queued=1)
    assert rig.events[-1] == ('execute', 0)
    rig.monitor(2)
    assert rig.events[-1] == ('finish', Ending.DONE)


@pytest.mark.parametrize('ending', [Ending.POLICY_FAULT, Ending.BUDGET, Ending.ARENA_FAULT])
def test_the_relays_reason_is_the_one_ending(ending):
    rig = Rig()
    rig.relay(ended={'ending': ending.value})
    rig.exchange.on_relay(None)
    assert rig.events == [('finish', ending)]


def test_a_silent_arena_is_not_the_policys_fault():
    rig = Rig()
    rig.monitor(0)
    rig.wait(129)
    assert len(rig.events) == 1
    rig.wait(2)
    assert rig.events[-1] == ('finish', Ending.ARENA_FAULT)


def test_a_lost_chunk_and_a_lost_camera_are_the_sites_fault():
    lost_chunk, lost_camera = Rig(), Rig()
    lost_chunk.monitor(0)
    lost_chunk.relay(chunk={'call': 1, 'values': [0] * 4})
    lost_chunk.monitor(0)
    lost_chunk.wait(3)
    lost_camera.blind = True
    lost_camera.monitor(0)
    assert lost_chunk.events[-1] == lost_camera.events[-1] == ('finish', Ending.SITE_FAULT)
