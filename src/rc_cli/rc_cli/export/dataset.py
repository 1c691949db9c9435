"""Exports rollouts: checks that their recordings fit together, and then writes them."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from rc_arena.ledger.recordings import read_files
from rc_arena.ledger.store import snapshot
from rc_arena.recording_store import open_store
from rc_arena.results import ScoredRollout
from rc_arena.settings import ArenaSettings
from rc_cli.export.episodes import LABELS, Episodes, Format
from rc_cli.export.new_folder import new_folder
from rc_cli.export.writer import DatasetWriter, Layout
from rc_core.errors import UserError
from rc_core.playback.recording import Recording
from rc_core.recordings import BLURRED
from rc_policy_sdk.profiles.profile import Profile

PROFILE_FILE = 'profile.yaml'
_LEAST_NEW = 0.7  # of a camera's frames, unless it is called slow

# Goes through the rollouts, and shows how far it is with what the word says.
Progress = Callable[[Sequence[ScoredRollout], str], Iterator[ScoredRollout]]


@dataclass(frozen=True)
class Exported:
    """Describes a finished export."""

    episodes: int
    frames: int
    layout: Layout
    left_out: dict[str, str]  # why, by the rollout's id
    slow_cameras: dict[str, float]  # new pictures a second, where many frames are repeats


def export_dataset(
    folder: Path,
    settings: ArenaSettings,
    rollouts: Sequence[ScoredRollout],
    profile: Profile,
    form: Format,
    progress: Progress,
) -> Exported:
    """Write an episode for each rollout that has a whole recording."""
    episodes, recordings = Episodes(profile, form), _Recordings(settings)
    with new_folder(folder) as draft:
        layouts: Counter[Layout] = Counter()
        for rollout in progress(rollouts, 'Checked'):
            with recordings.may_fail(rollout), recordings.open(rollout) as recording:
                layouts[episodes.layout(rollout, recording)] += 1
        recordings.check_some_are_left(rollouts)
        layout = _only_layout(layouts)

        writer = DatasetWriter(draft, layout, LABELS, form.codec)
        new_pictures: Counter[str] = Counter()
        for rollout in progress(
            [r for r in rollouts if r.rollout not in recordings.failed], 'Written'
        ):
            with recordings.may_fail(rollout), recordings.open(rollout) as recording:
                if not writer.episodes:
                    _write_profile(draft, episodes.serving_profile(recording, layout.fps))
                writer.add(episodes.read(rollout, recording))
                new_pictures += episodes.new_pictures
        recordings.check_some_are_left(rollouts)
        writer.finish()
    shares = {camera: count / writer.frames for camera, count in new_pictures.items()}
    slow = {camera: share * layout.fps for camera, share in shares.items() if share < _LEAST_NEW}
    return Exported(writer.episodes, writer.frames, layout, recordings.failed, slow)


class _Recordings:
    """Opens the arena's copies of recordings, which are all blurred, and notes which failed."""

    def __init__(self, settings: ArenaSettings) -> None:
        self.failed: dict[str, str] = {}
        self._folder = settings.recordings_folder
        self._bucket = open_store(settings) if settings.recordings_bucket else None
        with snapshot(settings.ledger) as ledger:
            self._files = read_files(ledger, BLURRED)

    @contextmanager
    def may_fail(self, rollout: ScoredRollout) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.failed[rollout.rollout] = str(error)

    def check_some_are_left(self, rollouts: Sequence[ScoredRollout]) -> None:
        if len(self.failed) == len(rollouts):
            raise UserError(f'no rollout can be exported.\n{describe_left_out(self.failed)}')

    @contextmanager
    def open(self, rollout: ScoredRollout) -> Iterator[Recording]:
        if rollout.rollout not in self._files:
            raise UserError('its recording has not reached the arena')
        with self._local_folder(rollout.rollout) as folder, Recording(folder) as recording:
            yield recording

    @contextmanager
    def _local_folder(self, rollout: str) -> Iterator[Path]:
        if not self._bucket:
            if not (self._folder / rollout / BLURRED).exists():
                raise UserError(f'its recording is missing from {self._folder}')
            yield self._folder / rollout
            return
        with tempfile.TemporaryDirectory(prefix='colosseum-export-') as scratch:
            try:
                stream = self._bucket.open(f'{rollout}/{BLURRED}', 0, self._files[rollout].bytes)
                with closing(stream), Path(scratch, BLURRED).open('wb') as copy:
                    shutil.copyfileobj(stream, copy)
            except Exception as error:  # noqa: BLE001 - boto3's errors share no base
                raise UserError(f'its recording cannot be fetched: {error}') from None
            yield Path(scratch)


def describe_left_out(reasons: dict[str, str]) -> str:
    """Give a line for each reason, with its number of rollouts and the first of them."""
    firsts = {reason: rollout for rollout, reason in reversed(reasons.items())}
    return '\n'.join(
        f'Left out {firsts[reason]}{f" and {count - 1} more" if count > 1 else ""}: {reason}.'
        for reason, count in Counter(reasons.values()).items()
    )


def describe_cameras(layout: Layout) -> str:
    return ', '.join(
        f'{feature.rpartition(".")[2]} {width}x{height}'
        for feature, height, width in layout.cameras
    )


def _only_layout(layouts: Counter[Layout]) -> Layout:
    if len(layouts) == 1:
        return next(iter(layouts))
    groups = ''.join(
        f'\n  {count} with {describe_cameras(layout)} at {layout.fps:g} frames a second'
        for layout, count in layouts.most_common()
    )
    ways = []
    if len({tuple(name for name, *_ in layout.cameras) for layout in layouts}) > 1:
        ways.append('--camera')
    sizes = {camera for layout in layouts for camera in layout.cameras}
    if len(sizes) > len({name for name, *_ in sizes}):
        ways.append('--size')
    if len(rates := {layout.fps for layout in layouts}) > 1:
        ways.append(f'--fps {min(rates):g}')
    raise UserError(
        f'the episodes of a dataset must be alike, and these are not:{groups}\n'
        f'Make them alike with {" and ".join(ways)}, or export a part with --since or --site'
    )


def _write_profile(folder: Path, profile: Profile) -> None:
    keys = profile.model_dump(mode='json', exclude_defaults=True)
    heading = '# Serve a checkpoint that was trained on this dataset with this profile.\n'
    (folder / PROFILE_FILE).write_text(heading + yaml.safe_dump(keys, sort_keys=False))
