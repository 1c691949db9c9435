"""Runs a policy in offline rollouts for `colosseum try`, films them, and sums each one up."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from rc_core.backend import Frame
from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.records import Ending
from rc_policy_sdk.bridges.bridge import Bridge
from rc_policy_sdk.check.report import file_name, save_images
from rc_policy_sdk.check.scenes import as_sent
from rc_policy_sdk.environments import HostedPolicy
from rc_policy_sdk.loader import PolicyLoader
from rc_policy_sdk.policy import Chunk, Entry, Observation, Policy, TooLateError
from rc_sim.cameras import Cameras
from rc_sim.offline.relay import LATE_CALLS_IN_A_HANG, LocalRelay
from rc_sim.offline.rollout import RolloutResult, run_rollout
from rc_sim.offline.site import OfflineSite
from rc_sim.task import TASK
from rc_sim.world import World

AGENT_CALLS = 30
_FILM_PERIOD = 0.3  # s between pictures, unless the rollout is long
_MOST_PICTURES = 200  # which are all held in memory


def try_entry(
    entry: Entry,
    embodiment: Embodiment,
    seeds: range,
    start: Vector | None,
    steps: int,
    out: Path,
    say: Callable[[str], None],
) -> bool:
    """Returns whether every rollout ran to its end. A low score is no failure."""
    say(f'{entry.label}, on a simulated {embodiment.name}: {TASK.instruction}')
    folder = out / file_name(entry.name)
    max_calls = AGENT_CALLS if entry.agent else None
    all_ran = True
    with (
        closing(Cameras(World(embodiment).model, embodiment.cameras)) as cameras,
        closing(PolicyLoader([entry])) as loader,
    ):
        for seed in seeds:
            loader.begin(entry)
            site = OfflineSite.in_scene(embodiment, seed, start)
            film = _Film(entry, loader.load(entry), site, cameras, folder / f'seed-{seed}')
            relay = LocalRelay(
                film.call_policy,
                embodiment,
                film.take_pictures,
                steps,
                max_calls,
                overlap=entry.overlap,
            )
            result = run_rollout(site, relay, film.follow)
            film.save()
            say(f'  seed {seed}: {_summary(result, relay)}')
            all_ran &= result.ran_to_its_end
    say(f'  pictures: {folder}')
    return all_ran


def _summary(result: RolloutResult, relay: LocalRelay) -> str:
    counts = Counter(result.record.clamps.model_dump()).most_common()
    clamps = ', '.join(f'{limit} {count}' for limit, count in counts if count)
    return (
        f'progress {result.progress:.2f}, {result.record.steps} steps, {relay.calls} calls, '
        f'steps clamped: {clamps or "none"}; {_ending(result, relay.error)}'
    )


def _ending(result: RolloutResult, error: Exception | None) -> str:
    if isinstance(error, TooLateError):
        return f'FAILED: {LATE_CALLS_IN_A_HANG} calls in a row were late: {error}'
    if isinstance(error, UserError):
        return f'FAILED: {error}'
    if error:
        return f'FAILED: {error!r}'
    if not result.ran_to_its_end:
        return f'FAILED: {result.detail}'
    if result.record.ending is Ending.DONE:
        return 'the policy was done'
    return 'its budget was spent'


class _Film:
    """Saves a film of one rollout, and the first images as the model received them."""

    def __init__(
        self, entry: Entry, policy: Policy, site: OfflineSite, cameras: Cameras, folder: Path
    ) -> None:
        self._entry = entry
        self._policy = policy
        self._site = site
        self._cameras = cameras
        self._folder = folder
        self._first_images_saved = False
        self._pictures: list[Image.Image] = []
        self._period = _FILM_PERIOD
        save_images({}, folder)  # a folder that cannot be written is refused before the rollout
        self._shoot()

    def take_pictures(self) -> dict[str, Frame]:
        frames = self._render()
        # Those for another environment become JPEGs on their way there.
        return frames if isinstance(self._policy, HostedPolicy) else as_sent(frames, self._entry)

    def call_policy(self, observation: Observation) -> ArrayLike | Chunk:
        reply = self._policy(observation)
        if not self._first_images_saved:
            self._first_images_saved = True
            self._save_first_images(observation)
        return reply

    def follow(self, steps: int) -> None:
        if steps * self._site.period >= len(self._pictures) * self._period:
            self._shoot()
        if len(self._pictures) > _MOST_PICTURES:
            self._pictures, self._period = self._pictures[::2], 2 * self._period

    def save(self) -> None:
        self._shoot()
        first, *rest = self._pictures
        first.save(
            self._folder / 'rollout.gif',
            save_all=True,
            append_images=rest,
            duration=1000 * self._period,
            loop=0,
        )

    def _save_first_images(self, observation: Observation) -> None:
        policy = self._policy
        if isinstance(policy, HostedPolicy) and policy.save_images(self._folder):
            return
        sent = policy.sent if isinstance(policy, Bridge) else None
        save_images(sent.images if sent else observation.images, self._folder)

    def _shoot(self) -> None:
        side_by_side = np.hstack(list(self._render().values()))
        self._pictures.append(Image.fromarray(side_by_side))

    def _render(self) -> dict[str, Frame]:
        return self._cameras.render(self._site.world.snapshot())
