import pytest

from rc_core.proto.v1.site_pb2 import ToSite
from rc_core.records import Ending
from rc_policy_bridge.exchange import Exchange

pytestmark = pytest.mark.quick


class Rig:
    def __init__(self):
        self.time, self.events, self.blind = 0.0, [], False
        self.exchange = Exchange(self, 2, lambda: self.time, 30)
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


def overlapping(call, rows, **fields):
    return {'call': call, 'values': [0] * 2 * rows, 'overlap': True, **fields}


def test_an_overlapping_policy_is_asked_once_few_rows_are_left_and_joins_at_that_step():
    rig = Rig()
    rig.monitor(0)
    rig.relay(chunk=overlapping(1, 50))
    rig.monitor(19, queued=31)
    assert len(rig.events) == 2
    rig.monitor(21, queued=29)
    rig.monitor(24, queued=26)
    rig.relay(chunk=overlapping(2, 50))
    rig.monitor(27, queued=23)  # still the rows of the first chunk
    assert rig.events[2:] == [('observe', 2, 21), ('execute', 21)]
    rig.monitor(41, queued=30)
    assert rig.events[4:] == [('observe', 3, 41)]


def test_no_policy_is_asked_twice_in_one_step():
    rig = Rig()
    rig.monitor(0)
    rig.relay(chunk=overlapping(1, 1))
    rig.monitor(0, queued=1)
    assert len(rig.events) == 2
    rig.monitor(1)
    assert rig.events[2:] == [('observe', 2, 1)]


def test_a_slow_policy_is_asked_sooner_and_its_cold_first_call_is_forgotten():
    rig, delays = Rig(), []
    for call, seconds in enumerate([9, 2, 1], start=1):
        rig.monitor(200 * (call - 1))
        rig.wait(seconds)
        rig.relay(chunk=overlapping(call, 200))
        delays.append(rig.exchange.pacing.delay)
    assert delays == [270, 60, 60]
    rig.monitor(524, queued=76)
    rig.monitor(525, queued=75)
    assert rig.events[6:] == [('observe', 4, 525)]


def joining(**chunk):
    """A rig whose second chunk was asked for at step 5, with 25 rows left."""
    rig = Rig()
    rig.monitor(0)
    rig.relay(chunk=overlapping(1, 30))
    rig.monitor(5, queued=25)
    rig.relay(chunk=overlapping(2, **chunk))
    return rig


def test_a_chunk_that_was_wholly_overtaken_is_followed_by_a_new_call():
    rig = joining(rows=3)
    rig.monitor(14)
    rig.wait(5)
    assert rig.events[-1] == ('observe', 3, 14)


@pytest.mark.parametrize(('rows', 'end'), [(0, 30), (10, 15)])
def test_done_with_overlap_lets_the_last_rows_run(rows, end):
    rig = joining(rows=rows, done=True)
    rig.monitor(end - 1, queued=1)
    assert rig.events[-1][0] != 'finish'
    rig.monitor(end)
    assert (rig.events[-1], rig.exchange.calls) == (('finish', Ending.DONE), 2)


def test_a_lost_chunk_is_noticed_once_the_one_before_has_run():
    rig = joining(rows=30)
    rig.monitor(20, queued=10)
    rig.monitor(30)
    rig.wait(3)
    assert rig.events[-1] == ('finish', Ending.SITE_FAULT)
