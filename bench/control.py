"""The control loop's timing and endurance, with every node of a site running.

The robot is two YAM arms behind the ros2_control backend, played by the tests' controller node,
which also replays three 640x480 cameras at 30 Hz. The site records them, and blurs each rollout
during the next.
"""

import os
import random
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import click
import numpy as np
import psutil
from tabulate import tabulate

from bench import TESTS
from bench.control_peers import EMBODIMENT, RATE
from bench.control_recording import RecorderProbe, waiting_in_a_pair
from bench.recording import use_local_face_model
from harness import wait_for
from harness.lab import COLOSSEUM, Lab, Program, node_processes
from rc_msgs.msg import ActionChunk, DriverState, SafetyState
from rc_runtime import qos, topics
from rc_runtime.process import use_real_time_priority

PERIOD = 1 / RATE
MAX_TICK_ERROR = 0.1
MAX_WAITING = 2.0
# Caches and allocators are still filling before this.
WARM_UP_SHARE = 1 / 6
PEER = [sys.executable, '-m', 'bench.control_peers']
GRIPPER = {'closed': 0.0, 'open': 0.04}
SITE = {
    'embodiment': EMBODIMENT,
    'backend': 'ros2_control',
    'backend_options': {
        'joint_states': ['/bench/joint_states'],
        'trajectory_controllers': ['/bench/left', '/bench/right'],
        'forward_controllers': ['/bench/grippers'],
        'grippers': {'left_gripper': GRIPPER, 'right_gripper': GRIPPER},
    },
    'cameras': {name: {'topic': f'/bench/{name}/image_raw'} for name in ('top', 'left', 'right')},
}


class Probe:
    """Notes when the monitor's commands, its latch and the driver's own hold are heard."""

    def __init__(self, site):
        self.site, self.operator = site, site.operator
        self.recorder = RecorderProbe(site)
        self.ticks = []  # when each ended, and its length
        self.held_at = self.latched_at = self.timed_out_at = 0.0
        self._in_motion = False
        self._last = self._mode = self.monitor = None
        node = self.operator.node
        node.create_subscription(ActionChunk, topics.DRIVER_COMMANDS, self._command, qos.PULSE)
        node.create_subscription(DriverState, topics.DRIVER_STATE, self._driver, qos.STATE)
        node.create_subscription(SafetyState, topics.SAFETY_STATE, self._safety, qos.STATE)

    def _command(self, command):
        stamp = command.header.stamp.sec + command.header.stamp.nanosec * 1e-9
        if command.mode == ActionChunk.HOLD:
            self.held_at, self._last = time.monotonic(), None
            return
        last, self._last = self._last, (command.values, stamp)
        # From rest the monitor steps as soon as a chunk comes, so only ticks in motion are timed.
        if last and self._in_motion:
            self.ticks.append((stamp, stamp - last[1]))
        self._in_motion = bool(last) and last[0] != command.values

    def _safety(self, state):
        # It is published in the same tick as the first braking command, just after it.
        if state.mode == SafetyState.STOPPED and self._mode != state.mode:
            self.latched_at = time.monotonic()
        self._mode = state.mode

    def _driver(self, state):
        if state.fault == DriverState.TIMEOUT:
            self.timed_out_at = time.monotonic()

    def begin_rollout(self, instruction):
        operator = self.operator
        state = operator.phase('idle', 'preparing')
        if state.phase == 'preparing' and state.task.instruction != instruction:
            operator.drop()
        if operator.trial().phase == 'idle':
            operator.claim(instruction, practice=True)
        operator.start()

    def settle(self):
        """Answer whatever the trial asks, until another rollout can begin."""
        operator = self.operator
        phase = operator.phase('explaining', 'scoring', 'voiding', 'preparing', 'idle').phase
        if phase == 'explaining':
            operator.do('explain_stop', unsafe_motion=False)
        elif phase == 'scoring':
            operator.score(0.5)
        phase = operator.phase('comparing', 'voiding', 'preparing', 'idle').phase
        if phase == 'comparing':
            operator.submit('tie')
        elif phase == 'voiding':
            operator.drop()

    def delay(self, instruction, cause, effect):
        """Milliseconds from a cause, at a random moment of a rollout, to the named effect."""
        self.begin_rollout(instruction)
        self.monitor = self.site.node('safety_monitor')
        time.sleep(1 + random.random())
        started = time.monotonic()
        undo = cause()
        wait_for(lambda: getattr(self, effect) > started, effect)
        delay = getattr(self, effect) - started
        if undo:
            undo()
        self.settle()
        return 1000 * delay

    def freeze_monitor(self):
        self.monitor.suspend()
        return self.monitor.resume

    def kill_monitor(self):
        self.monitor.kill()


def open_lab(stack):
    """A lab that closes with the stack, and its folder."""
    os.environ.update(PYTHONPATH=TESTS)
    os.environ.setdefault('ROS_DOMAIN_ID', '78')
    use_local_face_model()
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    return stack.enter_context(closing(Lab(folder))), folder


def start_site(stack, lab, site, folder, commands):
    """Run these commands, the arena and the site. Returns a probe, and a bare timer's program."""
    for number, command in enumerate(commands):
        stack.callback(Program(command, folder / f'output{number}').start().stop)
    lab.arena.start()
    site.program.start()
    probe = Probe(site)
    site.operator.safety(lambda state: not state.blockers)
    timer = Program([*PEER, 'timer', folder / 'ticks'], folder / 'timer').start()
    stack.callback(timer.stop)
    use_real_time_priority(site.operator.node)
    return probe, timer


def memory(lab, site):
    nodes = node_processes(site.program.process.pid) + node_processes(lab.arena.process.pid)
    return {
        next(word for word in node.cmdline() if word.startswith('rc_')): node.memory_info().rss
        for node in nodes
    }


def soak(lab, site, probe, minutes):
    started = time.monotonic()
    early = None
    while (elapsed := time.monotonic() - started) < 60 * minutes:
        if early is None and elapsed >= 60 * minutes * WARM_UP_SHARE:
            early = memory(lab, site)
        probe.begin_rollout('swing')
        probe.settle()
    late = memory(lab, site)
    rows = [(name, early[name] / 1e6, rss / 1e6) for name, rss in late.items()] if early else []
    click.echo(tabulate(rows, ['resident MB', 'warmed up', 'at the end'], floatfmt='.1f'))
    endings = lab.query('select ending, detail, count(*) from attempts group by 1, 2')
    click.echo(f'\n{tabulate(endings, ["rollouts ended by", "", "count"])}\n')
    return all(ending == 'budget' for ending, *_ in endings)


def tick_row(name, intervals):
    if not len(intervals):
        raise click.ClickException(f'no tick of the {name}: run for more minutes')
    errors = 1000 * np.abs(np.array(intervals) - PERIOD)
    return name, len(errors), np.median(errors), np.percentile(errors, 99), errors.max()


def reactions(probe, repeats):
    stop = probe.operator.console.stop
    cases = [
        ('Stop, to the first braking command', 'swing', stop, 'latched_at'),
        ('Stop at speed, to the hold after braking', 'swing', stop, 'held_at'),
        ('Stop at rest, to the hold', 'rest', stop, 'held_at'),
        ('frozen monitor, to the hold', 'swing', probe.freeze_monitor, 'timed_out_at'),
        ('killed monitor, to the hold', 'swing', probe.kill_monitor, 'timed_out_at'),
    ]
    rows = []
    for name, *case in cases:
        delays = [probe.delay(*case) for _ in range(repeats)]
        rows.append((name, repeats, np.median(delays), max(delays)))
    click.echo(tabulate(rows, ['delay, ms', 'runs', 'median', 'worst'], floatfmt='.0f'))


@click.command()
@click.option('--minutes', default=30.0, help='The length of the endurance run.')
@click.option('--repeats', default=10, type=click.IntRange(1, 10), help='Of each kind of stop.')
def main(minutes, repeats):
    os.environ.update(QT_QPA_PLATFORM='offscreen')
    with ExitStack() as stack:
        lab, folder = open_lab(stack)
        site = lab.add_site(**SITE)
        site.program = Program([*COLOSSEUM, 'site', 'run', site.config], site.folder / 'output')
        robot = [sys.executable, '-m', 'harness.controller', site.config, '--cameras']
        policies = [[*PEER, 'policy', name, lab.address] for name in ('one', 'two')]
        probe, timer = start_site(stack, lab, site, folder, [robot, *policies])

        psutil.cpu_percent()
        no_false_stop = soak(lab, site, probe, minutes)
        timer.stop()
        policy = os.sched_getscheduler(site.node('safety_monitor').pid)
        click.echo(
            f'{psutil.cpu_percent():.0f}% of {os.cpu_count()} cores busy; the monitor had '
            f'{"real-time" if policy == os.SCHED_FIFO else "ordinary"} priority.\n'
        )
        bare = np.loadtxt(folder / 'ticks')
        timers = {
            'safety monitor': np.array(probe.ticks).T,
            'bare rclpy timer': (bare[1:], np.diff(bare)),
        }
        ticks = [tick_row(name, lengths) for name, (_, lengths) in timers.items()]
        loaded = [
            tick_row(f'{name}, recording and blurring', lengths[probe.recorder.busy_at(ends)])
            for name, (ends, lengths) in timers.items()
        ]
        headers = [f'tick error, ms, of {1000 * PERIOD:.1f}', 'ticks', 'median', 'p99', 'worst']
        click.echo(tabulate(ticks + loaded, headers, floatfmt='.2f') + '\n')
        probe.recorder.report()
        waited = waiting_in_a_pair(probe, repeats)
        reactions(probe, repeats)
    if not no_false_stop:
        raise click.ClickException('a rollout was cut short')
    if loaded[0][3] > 1000 * PERIOD * MAX_TICK_ERROR:
        raise click.ClickException(f'the p99 tick error is over {MAX_TICK_ERROR:.0%} of a period')
    if waited > MAX_WAITING:
        raise click.ClickException(f'the software added over {MAX_WAITING:g} s to a pair')


if __name__ == '__main__':
    main()
