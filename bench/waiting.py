"""How long the software makes an operator wait, and how many keys a rollout takes.

A script presses keys in the real panel, at a simulated SO-101 site. One process serves all of the
policies, as one GPU would, and each takes its time to load.
"""

import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import click
import numpy as np
import rclpy
from qtpy.QtCore import QSettings
from qtpy.QtGui import QKeySequence
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QWidget
from tabulate import tabulate

from bench.recording import use_local_face_model
from harness import wait_for
from harness.lab import Lab, Program
from rc_core.records import SIDES
from rc_scoring_panel.link import NODE_NAME, Link
from rc_scoring_panel.model.settling import SETTLE_TIME
from rc_scoring_panel.qt.panel import Panel

MAX_WAITING = 2.0
MAX_KEYS = 5
ROLLOUT_SECONDS = 2.0
PATIENCE = 60.0
SERVER = """
import sys, time
import numpy as np
from rc_policy_sdk import Entry, serve_entries

def swing(observation):
    rows = np.tile(observation.robot.home, (10, 1))
    rows[:, 0] += 0.5 * np.sin(np.arange(observation.step + 1, observation.step + 11) / 45)
    return rows

def load():
    time.sleep(float(sys.argv[2]))
    return swing

names = [f'model_{number}' for number in range(int(sys.argv[3]))]
serve_entries([Entry(name, load, embodiment='so101') for name in names], arena=sys.argv[1])
"""


class Keyboard:
    """Presses the panel's keys, counts them, and times each until its effect is on the screen."""

    def __init__(self, site, patience):
        self._patience = patience
        self.operator = site.operator
        self.operator.present = False
        context = self.operator.node.context
        self._node = rclpy.create_node(NODE_NAME, namespace=site.name, context=context)
        self._link = Link(self._node)
        self._panel = Panel(self._link)
        self._panel.resize(1280, 680)
        self._panel.show()
        self._panel.activateWindow()
        self.keys, self.waits = 0, Counter()
        self.until(lambda: self._link.console.ready and self._panel.isActiveWindow())

    def close(self):
        self._panel.shut_down()
        self._panel.close()
        self._link.close()
        self._node.destroy_node()

    def find(self, name):
        return next((w for w in self._panel.findChildren(QWidget, name) if w.isVisible()), None)

    def shows(self, name, *words):
        return (widget := self.find(name)) and any(each in widget.text() for each in words)

    def state(self, node):
        return wait_for(getattr(self._link.console, node).get, f"the {node}'s state")

    def until(self, condition):
        deadline = time.monotonic() + self._patience
        while not condition():
            if time.monotonic() > deadline:
                shown = filter(
                    None, map(self.find, ('step_title', 'notice', 'refusal', 'obstacle'))
                )
                raise click.ClickException(f'stuck at: {[label.text() for label in shown]}')
            QApplication.processEvents()
            time.sleep(0.005)

    def until_time(self, moment):
        self.until(lambda: time.monotonic() >= moment)

    def hit(self, key):
        QTest.keySequence(self._panel.windowHandle(), QKeySequence(key))
        self.keys += 1

    def press(self, label, key, wait, effect):
        """Press a key once the large button has this label and is free, and time its effect."""
        self.until(lambda: self.shows('next', label) and self.find('next').isEnabled())
        self.timed(key, wait, effect)

    def timed(self, key, wait, effect):
        started = time.monotonic()
        self.hit(key)
        self.until(effect)
        self.waits[wait] += time.monotonic() - started

    def take_counts(self):
        counts, self.keys, self.waits = (self.keys, self.waits), 0, Counter()
        return counts


def begin_shift(keyboard, pairs):
    keyboard.until(lambda: keyboard.find('operator_name'))
    QTest.keyClicks(keyboard.find('operator_name'), 'Robin')
    keyboard.press('Continue', 'Return', '', lambda: keyboard.find('offers'))
    keyboard.until(lambda: keyboard.state('trial').request.pairs == pairs)
    keyboard.take_counts()


def get_a_trial(keyboard):
    keyboard.until(lambda: keyboard.find('offers'))
    keyboard.hit('1')
    keyboard.press('Get a', 'Return', 'The draw', lambda: keyboard.shows('next', 'Home', 'is set'))


def run_side(keyboard, side, reset, key):
    """Home the arm and reset the scene in `reset` seconds, run the side, and score it."""

    def homing():
        return keyboard.state('safety').mode == 'homing' or keyboard.shows('next', 'is set')

    def scored():
        return keyboard.shows('next', 'Home', 'is set', 'Submit')

    reset_at = time.monotonic() + reset
    if keyboard.shows('next', 'Home'):
        keyboard.press('Home', 'Ctrl+Return', 'Home, until the arm moves', homing)
    keyboard.until_time(reset_at)
    keyboard.press(
        'is set', 'Return', 'Scene set, until Start', lambda: keyboard.shows('next', 'Start')
    )
    keyboard.press(
        'Start', 'Ctrl+Return', 'Start, until a step', lambda: keyboard.state('trial').steps
    )
    keyboard.until_time(time.monotonic() + ROLLOUT_SECONDS)
    keyboard.press(
        'Finish',
        'Return',
        'Finish, until the score form',
        lambda: keyboard.shows('step_title', f'Score {side}'),
    )
    keyboard.until_time(time.monotonic() + 1)  # for the operator to judge
    keyboard.timed(key, 'The score, until the next step', scored)
    return keyboard.take_counts()


def run_scene(keyboard, sides, reset):
    """Return the keys and the waits of each rollout, and those of the trial itself."""
    get_a_trial(keyboard)
    keys, waits = keyboard.take_counts()
    rollouts = [run_side(keyboard, side, reset, 'Y' if side == 'A' else 'N') for side in sides]
    keyboard.press('Submit', 'Return', 'Submit', lambda: keyboard.find('offers'))
    return rollouts, keys + keyboard.keys, (waits + keyboard.take_counts()[1]).total()


@click.command()
@click.option('--sides', type=click.IntRange(2, len(SIDES)), default=4)
@click.option('--load', default=20.0, help='Seconds that each model takes to load.')
@click.option('--reset', default=30.0, help='Seconds that the operator takes to reset the scene.')
def main(sides: int, load: float, reset: float) -> None:
    use_local_face_model()
    os.environ['QT_QPA_PLATFORM'] = 'offscreen'
    application = QApplication([])
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, str(folder))
        (folder / 'tasks.txt').write_text('swing\n')
        lab = stack.enter_context(closing(Lab(folder, matchmaking='uniform', pages='off')))
        command = [sys.executable, '-c', SERVER, lab.address, load, sides]
        lab.policies = {'server': Program(command, folder / 'server')}
        site = lab.add_site(tasks='../tasks.txt', max_sides=sides)
        for program in (lab.arena, site.program, *lab.policies.values()):
            program.start()
        keyboard = stack.enter_context(closing(Keyboard(site, PATIENCE + reset + sides * load)))
        begin_shift(keyboard, pairs=sides * (sides - 1) // 2)
        rollouts, trial_keys, trial_wait = run_scene(keyboard, SIDES[:sides], reset)
        get_a_trial(keyboard)
        keyboard.take_counts()
        _, hurried = run_side(keyboard, 'A', 0, 'Y')
        endings = lab.query('select distinct ending from attempts')
    application.quit()

    names = list(rollouts[-1][1])
    seconds = np.array(
        [[*map(waits.__getitem__, names), trial_wait / sides] for _, waits in rollouts]
    )
    seconds = np.column_stack([seconds, seconds.sum(axis=1)])
    names += ['Its share of the draw and Submit', 'In all']
    rows = zip(names, np.median(seconds, axis=0), seconds.max(axis=0), strict=True)
    keys = max(count for count, _ in rollouts)
    click.echo(f'A scene of {sides}, models that load in {load:g} s, and resets of {reset:g} s.\n')
    click.echo(tabulate(rows, ['Waiting in a rollout, s', 'median', 'worst'], floatfmt='.2f'))
    click.echo(
        f'\nAgainst double presses, each step also holds its button for {SETTLE_TIME:g} s.\n'
        f'With no reset but homing, much as without loading ahead: {hurried.total():.1f} s.\n'
        f'A rollout scored by success took {keys} keys at most, and its trial {trial_keys} more.\n'
    )
    if endings != [('finished',)]:
        raise click.ClickException(f'a rollout was cut short: {endings}')
    if seconds[:, -1].max() >= MAX_WAITING or keys > MAX_KEYS:
        raise click.ClickException(f'the targets are {MAX_WAITING:g} s and {MAX_KEYS} keys')


if __name__ == '__main__':
    main()
