"""What Franka's controller would make of the real monitor's, gate's and planner's output.

Run as a program, it prints the figures of docs/robots/droid.md.
"""

import numpy as np
import pytest

from harness.controller import Spline
from rc_core.backend import Reading
from rc_core.embodiment import load_embodiment
from rc_embodiment_drivers.backends.ros2_control_path import DELIVERY_JITTER, Planner
from rc_embodiment_drivers.gate import Gate
from rc_safety_monitor import watchdog
from rc_safety_monitor.chunks import Chunk
from rc_safety_monitor.monitor import Monitor

DROID = load_embodiment('droid')
PERIOD = 1 / DROID.control_rate
HOME, LOWER, UPPER = (DROID.vector(field) for field in ('home', 'lower', 'upper'))

# From libfranka's rate_limiting.h. The Panda is the slower of the two; the FR3 allows 10 rad/s^2.
SPEED = np.array([2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61])
ACCELERATION = np.minimum([15, 7.5, 10, 12.5, 15, 20, 20], 10)
# Toward an end that is d away, an FR3's joint may go at sqrt(slope d) - offset.
FR3_SLOPE = np.array([12, 5.17, 7, 8, 34, 11, 34])
FR3_OFFSET = np.array([0.3, 0.2, 0.2, 0.3, 0.35, 0.35, 0.35])
FR3_LOWER = np.array([-2.7501, -1.7918, -2.9065, -3.0481, -2.8101, 0.54092, -3.0196])
FR3_UPPER = np.array([2.7501, 1.7918, 2.9065, -0.1458, 2.8101, 4.5205, 3.0196])


class Cell:
    """A backend whose arm follows its trajectory controller exactly, on a clock of its own."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.time = 100.0
        self._planner = Planner(DROID.joints[:7], PERIOD)
        self._spline = Spline(HOME[:7])
        self.samples = []
        self.monitor = Monitor(DROID, DROID, lambda: self.time)
        self.gate = Gate(self, DROID, lambda: self.time)
        self.sense()
        self.monitor.arm('rollout', 10_000)

    def read(self):
        if path := self._planner.settle(self._pose(), self.time):
            self._deliver(path)
        return Reading(np.append(self._pose(), 1.0))

    def command(self, positions):
        self._deliver(self._planner.plan(positions[:7], self._pose(), self.time))

    def hold(self, positions):
        self._deliver(self._planner.hold(positions[:7], self._pose(), self.time))

    def _pose(self):
        return self._spline.sample(self.time)[0]

    def _deliver(self, path):
        self.wait(0.001 + DELIVERY_JITTER * self.random.integers(2))
        self._spline.replace(self.time, path.times, path.positions, path.velocities)

    def wait(self, seconds):
        moments = np.linspace(self.time, self.time + seconds, 2 + int(seconds / 0.01))
        self.samples += [self._spline.sample(moment) for moment in moments]
        self.time += seconds

    def sense(self):
        dog = self.monitor.watchdog
        dog.hear_joints(DROID.joint_names, self.gate.poll())
        for source in (watchdog.PANEL, watchdog.TRIAL_MANAGER):
            dog.hear(source)
        for camera in DROID.cameras:
            dog.hear_frame(camera, self.random.bytes(8))

    def send(self, rows, mode='position'):
        if not (report := self.monitor.report())['queued']:
            values = np.ravel(rows)
            self.monitor.receive(
                Chunk('rollout', mode, DROID.joint_names, values, report['steps'], self.time)
            )

    def step(self, gap=PERIOD, lost=False):
        start = self.time
        self.sense()
        command = self.monitor.tick()
        if command and command.positions is None:
            self.gate.hold(command.motion)
        elif command and not lost:
            self.gate.command(command.motion, DROID.joint_names, command.positions)
        self.wait(max(start + gap - self.time, 0))

    def unsteady_step(self):
        # On time, a little late, as late as is tolerated, and straight after the last.
        gap = self.random.choice([PERIOD, 0.1, 0.18, 0.001], p=[0.7, 0.1, 0.05, 0.15])
        self.step(gap, lost=self.random.random() < 0.02 and gap < 0.1)

    def wild_chunk(self):
        random, count = self.random, self.random.integers(1, 16)
        ends = np.where(random.random((count, 8)) < 0.5, LOWER, UPPER)
        match random.integers(4):
            case 0:
                self.send(random.uniform(LOWER, UPPER, (count, 8)))
            case 1:
                self.send(ends)
            case 2:
                self.send(np.tile(ends[0], (4 * count, 1)))
            case 3:
                steps = np.append(random.choice([-0.2, 0.2], 7), 1.0)
                self.send(np.tile(steps, (count, 1)), 'step')

    def end(self, how):
        if how == 'stop':
            self.monitor.stop()
            while self.monitor.moving:
                self.unsteady_step()
        elif how == 'hold at once':
            self.sense()
            self.gate.hold('rollout')
        for _ in range(45):
            self.wait(PERIOD / 2)
            if how != 'driver dies':
                self.sense()

    def shares_of_the_limits(self):
        position, velocity, acceleration = np.swapaxes(self.samples, 0, 1)
        room = np.where(velocity > 0, FR3_UPPER - position, position - FR3_LOWER)
        near_ends = np.maximum(np.sqrt(FR3_SLOPE * np.maximum(room, 0)) - FR3_OFFSET, 1e-9)
        return {
            'speed': np.max(np.abs(velocity) / SPEED),
            'speed near an end': np.max(np.abs(velocity) / near_ends),
            'acceleration': np.max(np.abs(acceleration) / ACCELERATION),
        }

    def overshoot(self):
        position = np.array(self.samples)[:, 0]
        return np.max(np.maximum(LOWER[:7] - position, position - UPPER[:7]))


ENDINGS = ('stop', 'hold at once', 'monitor dies', 'driver dies')


def wild_rollout(seed):
    cell = Cell(seed)
    for _ in range(cell.random.integers(20, 200)):
        cell.wild_chunk()
        cell.unsteady_step()
    cell.end(ENDINGS[seed % len(ENDINGS)])
    return cell


def at_full_speed(goal=UPPER, steps=12):
    cell = Cell(0)
    for _ in range(steps):
        cell.send([goal])
        cell.step()
    return cell


def assert_gentle(cell):
    assert max(cell.shares_of_the_limits().values()) < 1, cell.shares_of_the_limits()
    assert cell.overshoot() < 0.015
    assert not cell.samples[-1][1].any()


@pytest.mark.parametrize('seed', range(12))
def test_wild_chunks_stops_and_jitter_stay_within_both_arms_limits(seed):
    assert_gentle(wild_rollout(seed))


@pytest.mark.parametrize('ending', ENDINGS)
def test_every_ending_at_full_speed_is_gentle(ending):
    cell = at_full_speed()
    assert cell.samples[-1][1][0] > 0.9 * DROID.joints[0].max_speed
    cell.end(ending)
    assert_gentle(cell)
    path = np.array(cell.samples)[:, 0, 0]
    assert path.max() - path[-1] < 0.005, 'it brakes, and does not come back'


@pytest.mark.parametrize('end', [LOWER, UPPER], ids=['lower', 'upper'])
def test_a_run_into_the_position_limits_arrives_gently(end):
    cell = at_full_speed(end, steps=75)
    assert cell.monitor.mode == 'armed'
    assert cell.read().positions[:7] == pytest.approx(end[:7], abs=1e-3)
    cell.end('stop')
    assert_gentle(cell)


def test_an_arm_that_was_blocked_is_held_where_it_is_unless_it_has_been_away():
    blocked_at = HOME[:7]
    for silence, settles in [(0.0, True), (1.0, False)]:
        planner = Planner(DROID.joints[:7], PERIOD)
        planner.plan(blocked_at + 0.4, blocked_at, 0.0)
        end = 0.3 + planner.hold(blocked_at, blocked_at, 0.3).times[-1]
        assert planner.settle(blocked_at, end - 0.01) is None
        path = planner.settle(blocked_at, end + 0.01 + silence)
        assert (path is not None) == settles
        assert path is None or np.array_equal(path.positions[-1], blocked_at)


if __name__ == '__main__':
    cells = (wild_rollout(seed) for seed in range(200))
    figures = [{**cell.shares_of_the_limits(), 'overshoot': cell.overshoot()} for cell in cells]
    for name in figures[0]:
        print(f'{name}: {max(figure[name] for figure in figures):.3f}')
    for ending in ENDINGS:
        cell = at_full_speed()
        start, seen = cell.read().positions[0], len(cell.samples)
        lag = cell.monitor._last_command[0] - start
        cell.end(ending)
        path = np.array(cell.samples)[seen:, 0, 0] - start
        print(
            f'{ending}: lag {lag:.2f}, on by {path.max():.2f}, back by {path.max() - path[-1]:.2f}'
        )
