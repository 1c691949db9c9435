"""Whatever chunks, timing and faults come in, on every robot, what goes out is within limits."""

import time
from contextlib import suppress
from unittest import mock

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from rc_core import clock
from rc_core.embodiment import load_embodiment, shipped_embodiments
from rc_core.errors import UserError
from rc_safety_monitor import watchdog
from rc_safety_monitor.chunks import Chunk
from rc_safety_monitor.monitor import Monitor

EPSILON = 1e-9
HOUR = 3600.0
FAULTS = ['stop', 'external', 'suspend', 'silence', 'collision', 'nan', 'unplug', 'second source']
EVENTS = ['chunk'] * 8 + ['garbage', 'push', 'date', 'disarm', 'free', *FAULTS]


class Bench:
    """Checks every command against the last, with no help from the monitor's own code."""

    def __init__(self, name, walking, rng, guarded=True):
        robot = load_embodiment(name)
        self.robot = robot = robot if guarded else robot.model_copy(update={'shape': None})
        self.limits = robot if walking else robot.standing_still()
        self.rng, self.time, self.date = rng, 0.0, 0.0
        self.period = 1 / robot.control_rate
        self.base = robot.mask('base')
        self.lower, self.upper = self.limits.vector('lower'), self.limits.vector('upper')
        self.max_step = np.minimum(
            robot.vector('max_step'), robot.vector('max_speed') * self.period
        )
        self.max_change = robot.vector('max_acceleration') * self.period**2
        self.sources = [
            watchdog.PANEL,
            watchdog.TRIAL_MANAGER,
            *map(watchdog.camera, robot.cameras),
        ]
        self.monitor = Monitor(robot, self.limits, lambda: self.time)
        self.pose = robot.vector('home')
        self.last = self.step = None
        self.freeing = False
        self.commands = 0
        self.mend()

    def mend(self):
        self.silent, self.unplugged, self.unreadable = None, False, False
        self.monitor.set_external_stop(False)
        self.monitor.watchdog.joint_sources = 1

    def tick(self, count=1):
        for _ in range(count):
            self.time += self.period * self.rng.uniform(0.5, 1.5)
            for source in self.sources:
                if source != self.silent:
                    self.monitor.watchdog.hear(source)
            reading = self.pose * np.nan if self.unreadable else self.pose
            self.monitor.watchdog.hear_joints(self.robot.joint_names, reading)
            command = self.monitor.tick()
            if command is None or command.positions is None:
                self.last = None
            else:
                self.check(command.positions)
                if not self.unplugged:
                    self.pose = self.pose + 0.7 * (command.positions - self.pose)

    def check(self, command):
        assert self.last is not None, 'a command came with no motion begun'
        self.commands += 1
        step = command - self.last
        assert np.isfinite(command).all()
        assert (command >= np.minimum(self.lower, self.last) - EPSILON).all()
        assert (command <= np.maximum(self.upper, self.last) + EPSILON).all()
        halted = self.base & (command == 0)
        assert (halted | (np.abs(step) <= self.max_step + EPSILON)).all()
        assert (halted | (np.abs(step - self.step) <= self.max_change + EPSILON)).all()
        if self.monitor.stop_reason and not self.freeing:
            slower = np.maximum(np.abs(self.step) - self.max_change, 0)
            assert (self.base | (np.abs(step) <= slower + EPSILON)).all()
            assert not command[self.base].any()
        self.last, self.step = command, np.where(halted, 0.0, step)

    def begin(self, start, *arguments):
        with suppress(UserError):
            start(*arguments)
            self.last = np.where(self.base, 0.0, self.monitor.watchdog.measured)
            self.step = np.zeros_like(self.pose)

    def get_armed(self):
        """Do what an operator would, from a pose that may be slightly outside the limits."""
        if self.monitor.mode == 'armed':
            return
        self.mend()
        if self.freeing:
            self.happen('stop')
        self.tick(25)
        # With every joint at its end, a robot with a shape would lie inside itself.
        if self.rng.random() < 0.3 and self.robot.shape is None:
            self.restart_at(self.upper + 0.15 * self.rng.random(len(self.pose)))
            self.begin(self.monitor.home)
            self.tick(15)
        else:
            self.restart_at(self.robot.vector('home'))
            self.begin(self.monitor.home)
            self.tick(15)
            near_home = self.robot.vector('home') + self.rng.uniform(-0.09, 0.09, len(self.pose))
            self.restart_at(near_home)
            self.begin(self.monitor.arm, f'r{self.time}', int(self.rng.integers(20, 200)))

    def restart_at(self, pose):
        self.unreadable = True
        self.tick(round(0.6 / self.period))
        if self.monitor.watchdog.readings.problem:
            # Only a restart of the site ends a doubt.
            self.monitor = Monitor(self.robot, self.limits, lambda: self.time)
        self.pose, self.unreadable = pose, False
        self.tick()
        with suppress(UserError):
            self.monitor.reset()

    def send(self, rows, mode='position'):
        report = self.monitor.report()
        values = np.ravel(rows)
        name, step = report.get('rollout_id', ''), report.get('steps', 0)
        self.monitor.receive(Chunk(name, mode, self.robot.joint_names, values, step, self.time))

    def happen(self, event):
        monitor, rng, joints = self.monitor, self.rng, len(self.pose)
        lower, upper = self.robot.vector('lower'), self.robot.vector('upper')
        match event:
            case 'chunk':
                self.get_armed()
                share = rng.uniform(-0.4, 1.4, (rng.choice([1, 12]), joints))
                rows = np.resize(lower + share * (upper - lower), (12, joints))
                steps = np.where(self.robot.mask('arm'), 0.3 * (share - 0.5), rows)
                self.send(*((rows,) if rng.random() < 0.6 else (steps, 'step')))
            case 'garbage':
                self.send(rng.choice([np.nan, np.inf, 1e300, -90.0, 0.0], rng.integers(3 * joints)))
            case 'push':
                self.pose = self.pose + rng.normal(0, 0.2, joints)
            case 'date':
                self.date += rng.choice([-HOUR, HOUR])
            case 'disarm':
                monitor.disarm(monitor.report().get('rollout_id', ''))
            case 'free' if not monitor.moving:
                self.freeing = True
                self.begin(monitor.open_gripper)
            case 'stop':
                self.freeing = False
                monitor.stop()
            case 'external':
                monitor.set_external_stop(True)
            case 'suspend':
                was_moving = self.last is not None
                self.time += HOUR
                self.tick()
                assert self.last is None
                assert monitor.stop_reason or not was_moving
            case 'silence':
                self.silent = rng.choice(self.sources)
                self.tick(round(2.1 / self.period))
                assert monitor.mode not in ('armed', 'homing')
            case 'collision':
                monitor.driver_fault(monitor.report().get('rollout_id', ''), True, 'hit')
            case 'nan':
                self.unreadable = True
            case 'unplug':
                self.unplugged = True
            case 'second source':
                monitor.watchdog.joint_sources = 2


any_events = st.lists(st.sampled_from(EVENTS), min_size=8, max_size=16)


@pytest.mark.parametrize('name', shipped_embodiments())
@settings(max_examples=25, phases=[Phase.generate])
@given(any_events, st.integers(0), st.booleans())
def test_no_command_breaks_a_limit_and_a_latch_only_brakes(name, events, seed, walking):
    go_through(events, Bench(name, walking, np.random.default_rng(seed), guarded=False))


@pytest.mark.parametrize('name', shipped_embodiments())
@settings(max_examples=6, phases=[Phase.generate])
@given(any_events, st.integers(0), st.booleans())
def test_nor_does_one_that_the_guard_has_changed(name, events, seed, walking):
    go_through(events, Bench(name, walking, np.random.default_rng(seed)))


def go_through(events, bench):
    with mock.patch.object(time, 'time', side_effect=lambda: bench.date):
        for event in ['chunk', *events]:
            bench.happen(event)
            bench.tick(bench.rng.integers(1, 15))
    bench.freeing = False
    bench.monitor.stop()
    bench.tick(int(np.max(bench.max_step / bench.max_change)) + 16)
    assert not bench.monitor.moving
    assert bench.commands


def test_the_real_clock_counts_through_a_suspend_and_ignores_the_date():
    with mock.patch.object(time, 'clock_gettime') as read:
        clock.now()
    read.assert_called_once_with(time.CLOCK_BOOTTIME)


@pytest.mark.parametrize(('walking', 'speed'), [(False, 0.0), (True, 0.3)])
def test_a_base_walks_only_if_allowed_and_only_while_its_rows_run(walking, speed):
    bench = Bench('g1', walking, np.random.default_rng(0))
    bench.tick()
    bench.begin(bench.monitor.arm, 'r', 100)
    row = bench.robot.vector('home')
    forward = bench.robot.joint_names.index('base_forward')
    row[forward] = 0.5
    bench.send([row] * 20)
    bench.tick(20)
    assert bench.last[forward] == pytest.approx(speed)
    bench.tick()
    assert (bench.monitor.mode, bench.last[forward]) == ('armed', 0)
