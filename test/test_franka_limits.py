"""What Franka's controller would make of the real monitor's, gate's and planner's output.

Run as a program, it prints the figures of docs/benchmarks.md.
"""

import numpy as np
import pytest

from harness.controller import Spline
from rc_core.backend import Reading
from rc_core.embodiment import load_embodiment
from rc_embodiment_drivers.backends.median_filter import WINDOW
from rc_embodiment_drivers.backends.ros2_control_path import DELIVERY_JITTER, MAX_DELAY, Planner
from rc_embodiment_drivers.gate import Gate
from rc_safety_monitor import watchdog
from rc_safety_monitor.chunks import Chunk
from rc_safety_monitor.monitor import Monitor

# Without its shape, so that the guard keeps nothing from the controller.
DROID = load_embodiment('droid').model_copy(update={'shape': None})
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

    def __init__(self, seed, limited=DROID):
        self.random = np.random.default_rng(seed)
        self.time = 100.0
        self._planner = Planner(DROID.joints[:7], PERIOD)
        self._spline = Spline(HOME[:7])
        self.samples, self.moments = [], []
        self.misread = lambda pose: pose
        self.jitter = DELIVERY_JITTER
        self.commands = [(self.time, HOME[:7])]
        self.monitor = Monitor(DROID, limited, lambda: self.time)
        self.monitor.driver_brakes = True
        self.gate = Gate(self, DROID, lambda: self.time)
        self.sense()
        self.monitor.arm('rollout', 10_000)

    def read(self):
        measured = self.misread(self._pose())
        self._planner.hear(measured, self.time)
        return Reading(np.append(measured, 1.0))

    def command(self, positions):
        self.commands.append((self.time, positions[:7]))
        self._deliver(self._planner.plan(positions[:7], self.time))

    hold = command

    def _pose(self):
        return self._spline.sample(self.time)[0]

    def _deliver(self, path):
        self.wait(0.001 + self.jitter * self.random.integers(2))
        self._spline.replace(self.time, path.times, path.positions, path.velocities)

    def starve(self, seconds):
        """The controller takes nothing for this long, and then the backend's replacement."""
        self.sense()
        goal = self.monitor.tick().positions[:7]
        self.commands.append((self.time, goal))
        self._planner.plan(goal, self.time)
        replacement = self._planner.plan_blind(goal, self.time + MAX_DELAY)
        self.wait(seconds)
        self._deliver(replacement)
        self.wait(2)

    def wait(self, seconds):
        moments = np.linspace(self.time, self.time + seconds, 2 + int(seconds / 0.01))
        self.samples += [self._spline.sample(moment) for moment in moments]
        self.moments += moments.tolist()
        self.time += seconds

    def sense(self):
        dog = self.monitor.watchdog
        if (positions := self.gate.poll()) is not None:
            dog.hear_joints(DROID.joint_names, positions)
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
            self.gate.command(
                command.motion, DROID.joint_names, command.positions, command.slow_move
            )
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

    def end(self, how, steady=False):
        if how == 'stop':
            self.monitor.stop()
            while self.monitor.moving:
                (self.step if steady else self.unsteady_step)()
        elif how == 'hold at once':
            self.sense()
            self.gate.hold('rollout')
        for _ in range(90):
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

    def off_the_path(self):
        """Each sample's offset from the nearest point of the path of the last 30 commands."""
        times, corners = map(np.array, zip(*self.commands, strict=True))
        offsets = []
        for moment, (position, _, _) in zip(self.moments, self.samples, strict=True):
            last = max(np.searchsorted(times, moment, side='right'), 2)
            recent = corners[max(last - 30, 0) : last]
            starts, sides = recent[:-1], np.diff(recent, axis=0)
            along = ((position - starts) * sides).sum(1) / ((sides**2).sum(1) + 1e-12)
            to_sides = position - starts - np.clip(along, 0, 1)[:, None] * sides
            offsets.append(to_sides[np.linalg.norm(to_sides, axis=1).argmin()])
        return np.array(offsets)

    def overshoot(self):
        position = np.array(self.samples)[:, 0]
        return np.max(np.maximum(LOWER[:7] - position, position - UPPER[:7]))


ENDINGS = ('stop', 'hold at once', 'monitor dies', 'driver dies')
STARVATIONS = (0.05, 0.1, 0.2, 0.3, 1.0)  # seconds


def wild_rollout(seed, steady=False):
    cell = Cell(seed)
    for _ in range(cell.random.integers(20, 200)):
        cell.wild_chunk()
        (cell.step if steady else cell.unsteady_step)()
    cell.end(ENDINGS[seed % len(ENDINGS)], steady)
    return cell


def late_rollout(seed, starved_for):
    """Commands are as late as is tolerated, and the last is later still."""
    cell = Cell(seed)
    cell.jitter = MAX_DELAY - 0.001
    for _ in range(cell.random.integers(20, 60)):
        cell.wild_chunk()
        cell.step()
    cell.wild_chunk()
    cell.starve(starved_for)
    return cell


def at_full_speed(goal=UPPER, steps=12, limited=DROID):
    cell = Cell(0, limited)
    for _ in range(steps):
        cell.send([goal])
        cell.step()
    return cell


def travel_after(cell, ending):
    """Where joint1 goes from here on, relative to where it is."""
    start, seen = cell.samples[-1][0][0], len(cell.samples)
    cell.end(ending, steady=True)
    return np.array(cell.samples)[seen:, 0, 0] - start


def assert_gentle(cell):
    assert max(cell.shares_of_the_limits().values()) < 1, cell.shares_of_the_limits()
    assert cell.overshoot() < 0.015
    assert not cell.samples[-1][1].any()


@pytest.mark.parametrize('seed', range(12))
def test_wild_chunks_stops_and_jitter_stay_within_both_arms_limits(seed):
    assert_gentle(wild_rollout(seed))


@pytest.mark.parametrize(('seed', 'starved_for'), list(enumerate(STARVATIONS)))
def test_a_controller_that_is_late_by_any_time_stays_within_both_arms_limits(seed, starved_for):
    assert_gentle(late_rollout(seed, starved_for))


def test_a_stop_takes_the_arm_no_further_than_its_last_command():
    cell = at_full_speed()
    lag = cell.commands[-1][1][0] - cell.samples[-1][0][0]
    assert travel_after(cell, 'stop').max() == pytest.approx(lag, abs=0.005)
    assert lag < 0.26


def test_a_stopped_motion_lasts_until_the_arm_is_at_rest():
    cell = at_full_speed()
    cell.monitor.stop()
    while cell.monitor.moving:
        cell.step()
    assert np.abs(cell.samples[-1][1]).max() < 0.01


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


@pytest.mark.parametrize('seed', range(4))
def test_the_arm_keeps_to_the_path_that_the_monitor_has_checked(seed):
    assert np.abs(wild_rollout(seed, steady=True).off_the_path()).max() < 0.035


@pytest.mark.parametrize('ending', ['stop', 'hold at once'])
def test_a_site_that_tightens_acceleration_does_not_lengthen_a_stop(ending):
    gentle = DROID.tightened({f'joint{n}': {'max_acceleration': 1.0} for n in range(1, 8)})
    cell = at_full_speed(steps=22, limited=gentle)
    speed = cell.samples[-1][1][0]
    assert speed > 0.7
    braking_gently = speed**2 / 2
    assert travel_after(cell, ending).max() < 0.85 * braking_gently


@pytest.mark.parametrize('error', [0.05, -0.4, 1.9])
def test_no_trajectory_starts_from_a_wrong_reading(error):
    """At each moment before and during a motion that holds still, and before the next one."""
    pose = HOME[:7]
    for first_wrong in range(30):
        planner = Planner(DROID.joints[:7], PERIOD)
        for tick in range(30):
            now = tick * PERIOD / 2
            planner.hear(pose + error * (first_wrong <= tick < first_wrong + 2), now)
            if tick in (6, 8, 16, 26, 28):
                assert np.array_equal(planner.plan(pose, now).positions, [pose])


@pytest.mark.parametrize('error', [-1.0, 1.9])
def test_a_reading_that_jumps_and_stays_ends_the_motion_and_is_not_followed(error):
    cell = at_full_speed()
    cell.misread = lambda pose: pose + error
    path = travel_after(cell, 'stop')
    assert cell.gate.fault == 'hardware'
    assert 0 <= path.min() <= path.max() < 0.3
    assert path.max() - path[-1] < 0.005
    assert_gentle(cell)


def test_a_blocked_arm_is_held_where_it_is():
    cell = Cell(0)
    blocked_at = HOME[:7] + 0.1
    cell.misread = lambda pose: np.minimum(pose, blocked_at)
    for _ in range(10):
        cell.send([UPPER])
        cell.step()
    assert (cell.samples[-1][0] > blocked_at + 0.1).all()
    cell.end('stop', steady=True)
    assert cell.samples[-1][0] == pytest.approx(blocked_at, abs=0.005)


@pytest.mark.parametrize('moved_by', [0.1, 1.0])
def test_after_an_outage_it_starts_from_where_the_arm_now_is(moved_by):
    planner, pose = Planner(DROID.joints[:7], PERIOD), HOME[:7] + moved_by
    planner.plan(HOME[:7], 0.0)
    for now in 1 + np.arange(WINDOW) * PERIOD / 2:
        planner.hear(pose, now)
    assert np.array_equal(planner.plan(pose, now).positions, [pose])


def test_commands_that_turn_at_once_are_still_followed_gently():
    cell = Cell(0)
    for _ in range(WINDOW):
        cell.sense()
    for step in [0.08] * 8 + [-0.08] * 8 + [0.08, -0.08] * 4:
        cell.command(cell.commands[-1][1] + step)
        cell.wait(PERIOD)
    cell.wait(2)
    assert_gentle(cell)
    assert cell.samples[-1][0] == pytest.approx(HOME[:7])


def controllers_peaks(cycle, **settings):
    """The peak speed and acceleration, from cycle to cycle, of a joint told to go at 1 rad/s."""
    spline, positions = Spline([0.0], cycle), []
    for now in np.arange(0, 2, cycle):
        if len(positions) % round(0.05 / cycle) == 0:
            spline.replace(now, [0.2, 0.4], [[now + 0.2], [now + 0.3]], [[1.0], [0.0]], **settings)
        positions.append(spline.sample(now)[0][0])
    speeds = np.diff(positions[len(positions) // 2 :]) / cycle
    return speeds.max(), np.abs(np.diff(speeds)).max() / cycle


def test_the_test_node_misbehaves_as_upstream_does_in_the_set_ups_that_are_refused():
    assert controllers_peaks(0.002)[0] == pytest.approx(2, abs=0.1), 'it skips a cycle'
    assert controllers_peaks(0.002, from_desired=False)[1] > 30
    assert controllers_peaks(0.002, scaling=0.1)[0] > 0.3


if __name__ == '__main__':
    for title, rollout in {
        'With steady ticks': lambda seed: wild_rollout(seed, steady=True),
        'With unsteady ticks': wild_rollout,
        'With a late controller': lambda seed: late_rollout(seed, STARVATIONS[seed % 5]),
    }.items():
        print(title)
        figures = [
            {
                **cell.shares_of_the_limits(),
                'overshoot': cell.overshoot(),
                'off the path': np.abs(cell.off_the_path()).max(),
            }
            for cell in map(rollout, range(100))
        ]
        for name in figures[0]:
            print(f'  {name}: {max(figure[name] for figure in figures):.3f}')
    for ending in ENDINGS:
        cell = at_full_speed()
        lag = cell.commands[-1][1][0] - cell.samples[-1][0][0]
        path = travel_after(cell, ending)
        print(
            f'{ending}: lag {lag:.2f}, on by {path.max():.2f}, back by {path.max() - path[-1]:.2f}'
        )
