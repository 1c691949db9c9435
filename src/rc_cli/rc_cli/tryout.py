"""Runs a policy on a simulated robot, through the monitor's own checks, limiter and guard.

The world steps only when told to, so a slow model loses nothing, and no ROS is needed.
"""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from rc_core.embodiment import Embodiment
from rc_core.errors import UserError
from rc_policy_sdk.bridges.bridge import Bridge
from rc_policy_sdk.check.report import file_name, save_images
from rc_policy_sdk.check.scenes import as_sent
from rc_policy_sdk.loader import PolicyLoader
from rc_policy_sdk.messages import write_chunk
from rc_policy_sdk.policy import Chunk, Entry, Observation, Policy, Robot, TooLateError
from rc_safety_monitor import chunks
from rc_safety_monitor.motions import Motions
from rc_sim.cameras import Cameras
from rc_sim.task import TASK
from rc_sim.world import World

AGENT_CALLS = 30
_LATE_CALLS_IN_A_HANG = 3
_CALL_TIME = 0.1  # s for which the arm holds between chunks
_FILM_PERIOD = 0.3  # s between pictures


def try_entry(
    entry: Entry,
    embodiment: Embodiment,
    seeds: range,
    steps: int,
    out: Path,
    say: Callable[[str], None],
) -> bool:
    """Returns whether every rollout ran to its end. A low score is no failure."""
    say(f'{entry.label}, on a simulated {embodiment.name}: {TASK.instruction}')
    folder, failed = out / file_name(entry.name), False
    with (
        closing(Cameras(World(embodiment).model, embodiment.cameras)) as cameras,
        closing(PolicyLoader([entry])) as loader,
    ):
        for seed in seeds:
            loader.begin(entry)
            rollout = _Rollout(entry, loader.load(entry), embodiment, cameras, seed, steps)
            rollout.run(folder / f'seed-{seed}')
            say(f'  seed {seed}: {rollout.summary()}')
            failed |= rollout.failed
    say(f'  pictures: {folder}')
    return not failed


class _Rollout:
    def __init__(
        self,
        entry: Entry,
        policy: Policy,
        embodiment: Embodiment,
        cameras: Cameras,
        seed: int,
        steps: int,
    ) -> None:
        self._entry, self._policy = entry, policy
        self._embodiment, self._cameras = embodiment, cameras
        self._world = World(embodiment)
        self._world.reset_scene(seed)
        self._reading = self._world.read()
        motions = Motions(embodiment, embodiment)
        self._motion = motions.rollout('try', self._reading.positions, steps)
        self._film: list[Image.Image] = []
        self._calls = 0
        self._late_in_a_row = 0
        self._ending = ''
        self.failed = False

    def run(self, folder: Path) -> None:
        save_images({}, folder)
        while not self._ending:
            self._call(folder)
        self._shoot()
        first, *rest = self._film
        first.save(
            folder / 'rollout.gif',
            save_all=True,
            append_images=rest,
            duration=1000 * _FILM_PERIOD,
            loop=0,
        )

    def summary(self) -> str:
        met = self._world.conditions_met()
        progress = 0.0 if self._reading.collision else sum(met) / len(met)
        clamps = ', '.join(f'{limit} {count}' for limit, count in self._motion.clamps.most_common())
        return (
            f'progress {progress:.2f}, {self._motion.steps} steps, {self._calls} calls, '
            f'steps clamped: {clamps or "none"}; {self._ending}'
        )

    def _call(self, folder: Path) -> None:
        entry, motion, policy = self._entry, self._motion, self._policy
        images = as_sent(self._cameras.render(self._world.snapshot()), entry)
        observation = Observation(
            TASK.instruction,
            self._reading.positions.copy(),
            images,
            motion.steps,
            Robot.of(self._embodiment),
            max_steps=motion.max_steps,
            calls_left=AGENT_CALLS - self._calls if entry.agent else None,
        )
        self._calls += 1
        try:
            done = self._enqueue(policy(observation))
            self._late_in_a_row = 0
        except TooLateError as error:
            done = False
            self._late_in_a_row += 1
            if self._late_in_a_row == _LATE_CALLS_IN_A_HANG:
                self._ending = f'FAILED: {self._late_in_a_row} calls in a row were late: {error}'
                self.failed = True
                return
        except Exception as error:  # noqa: BLE001 - whatever a policy raises fails its rollout
            known = isinstance(error, UserError | chunks.BadChunkError)
            self._ending, self.failed = f'FAILED: {error if known else repr(error)}', True
            return
        if self._calls == 1:
            sent = policy.sent if isinstance(policy, Bridge) else None
            save_images(sent.images if sent else images, folder)
        # Then the arm holds, as it does at a site while the policy is asked again.
        for _ in range(motion.queued + round(_CALL_TIME * self._embodiment.control_rate)):
            if not self._reading.collision:
                self._step()
        if self._reading.collision:
            self._ending, self.failed = f'FAILED: {self._reading.collision}', True
        elif done:
            self._ending = 'the policy was done'
        elif motion.steps >= motion.max_steps or observation.calls_left == 1:
            self._ending = 'its budget was spent'

    def _enqueue(self, reply: ArrayLike | Chunk) -> bool:
        names = self._embodiment.joint_names
        chunk = write_chunk(reply, self._calls, len(names))
        relative = chunk.mode == chunk.MODE_STEP
        if chunk.values:
            mode = chunks.STEP if relative else chunks.POSITION
            sent = chunks.Chunk('try', mode, names, chunk.values, self._motion.steps, 0.0)
            self._motion.enqueue(chunks.checked_rows(sent, self._embodiment), relative=relative)
        return chunk.done

    def _step(self) -> None:
        rate = self._embodiment.control_rate
        if self._motion.steps >= len(self._film) * _FILM_PERIOD * rate:
            self._shoot()
        self._motion.advance(self._reading.positions)
        self._world.command(self._motion.limiter.position)
        self._world.advance(1 / rate)
        self._reading = self._world.read()

    def _shoot(self) -> None:
        frames = self._cameras.render(self._world.snapshot())
        self._film.append(Image.fromarray(np.hstack(list(frames.values()))))
