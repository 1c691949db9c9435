"""The control benchmark's look at the recorder, and at how long the software makes a pair wait."""

import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import click
import numpy as np
from tabulate import tabulate

from harness import wait_for
from rc_core.errors import UserError
from rc_msgs.msg import RecorderState, SideScore, Task
from rc_runtime import qos, topics
from rc_runtime.recordings import Recording


class RecorderProbe:
    def __init__(self, site):
        self._site = site
        self._busy = [(0.0, False)]
        self.state = None
        site.operator.node.create_subscription(
            RecorderState, topics.RECORDER_STATE, self._hear, qos.STATE
        )

    def _hear(self, state):
        self.state = state
        self._busy.append((time.time(), bool(state.rollout_id and state.to_blur)))

    def busy_at(self, times):
        """Whether it was then at one rollout, with an earlier one still to blur."""
        since, busy = map(np.array, zip(*self._busy, strict=True))
        return busy[np.searchsorted(since, times) - 1]

    def report(self):
        if self.state.kept_back:
            raise click.ClickException(self.state.notice)
        rates = []
        for path in Path(self.state.folder).glob('[!.]*'):
            with suppress(UserError), closing(Recording(path)) as recording:
                counts = recording.reader.get_summary().statistics.channel_message_counts
                for number, channel in recording.reader.get_summary().channels.items():
                    if channel.topic.endswith('/compressed'):
                        rates.append(counts[number] / recording.seconds)
        recorder = self._site.node('recorder')
        seconds = time.time() - recorder.create_time()
        own, blurring = (
            sum(process.cpu_times()[:2]) / seconds for process in (recorder, *recorder.children())
        )
        click.echo(
            f'Each camera was recorded at {min(rates):.1f} to {max(rates):.1f} frames a second. '
            f'Recording took {own:.0%} of a core, and blurring got {blurring:.0%}.\n'
        )


def waiting_in_a_pair(probe, pairs):
    """From each of the operator's commands to its effect. Gives the slowest pair's seconds."""
    operator, waits = probe.operator, []

    def timed(name, command, effect, **fields):
        started = time.monotonic()
        operator.do(command, **fields)
        effect()
        waits[-1][name] += time.monotonic() - started

    def first_step():
        rollout = operator.trial().rollout_id
        operator.safety(lambda state: state.rollout.rollout_id == rollout and state.rollout.steps)

    def reaches(*phases):
        return lambda: operator.phase(*phases)

    if operator.trial().phase != 'idle':
        operator.drop()
    task = Task(instruction='rest', difficulty=3, timeout_steps=800, practice=True)
    for _ in range(pairs):
        waits.append(Counter())
        timed('the draw', 'define_task', reaches('preparing'), task=task, scripted=True)
        for side in 'AB':
            # The arm's way home is not the software's time.
            operator.do('reset')
            if not operator.safety(lambda state: state.mode == 'disarmed').at_home:
                operator.do('home')
                operator.safety(lambda state: state.at_home and state.mode == 'disarmed')
            timed('loading and warm-up', 'confirm_scene', reaches('ready'))
            timed('Start, to the first step', 'start', first_step)
            time.sleep(1)
            timed('Finish, to the score form', 'finish', reaches('scoring'))
            score = SideScore(side=side, progress=0.5)
            timed('the scores', 'score', reaches('preparing', 'comparing'), score=score)
        timed('Submit', 'submit', reaches('idle'), preference='tie')
        wait_for(lambda: not operator.trial().uploads_waiting, 'the ledger')
    seconds = np.array([[*pair.values(), pair.total()] for pair in waits])
    rows = zip([*waits[0], 'in all'], np.median(seconds, axis=0), seconds.max(axis=0), strict=True)
    click.echo(tabulate(rows, ['waiting in a pair, s', 'median', 'worst'], floatfmt='.2f') + '\n')
    return seconds[:, -1].max()
