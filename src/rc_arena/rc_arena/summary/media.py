"""Reads the videos and the joints of a summary's scenes from the arena's store."""

import base64
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from rc_arena.recording_store import open_store
from rc_arena.settings import ArenaSettings
from rc_arena.summary.clips import clip_of
from rc_arena.summary.joints import JointPlots, plot_joints
from rc_arena.summary.scenes import MOST_SCENES, DifferingScene
from rc_core.errors import UserError
from rc_core.playback.recording import Recording
from rc_core.playback.steps import Steps, read_steps
from rc_core.recordings import BLURRED, VIDEO

# In base64 that is 20 MB, which leaves 5 MB of a report for the posters, the plots and the rest.
_VIDEO_BYTES = 15 * 10**6 // (2 * MOST_SCENES)
# Pixels of each scene's videos. With two cameras, the first scene's are 65 s.
_MOST_DECODED = (650 * 960 * 360, *[200 * 960 * 360] * (MOST_SCENES - 1))
_MOST_STEPS = 300  # of one plot, evenly spaced
_MOST_DOWNLOADED = 200 * 10**6  # bytes of one file in a bucket


@dataclass(frozen=True)
class Media:
    """Holds what is shown of a rollout. `video` and `poster` are URLs, with data or an address."""

    video: str | None = None
    poster: str | None = None
    speed: float = 1
    plots: JointPlots | None = None
    problem: str = ''  # why there is no video


def embedded_media(
    settings: ArenaSettings, scenes: Sequence[DifferingScene], *, videos: bool = True
) -> dict[str, Media]:
    """Return what there is of each rollout, by its id. A bad recording only leaves a gap."""
    with ThreadPoolExecutor() as threads:
        clips = {
            rollout: threads.submit(_video, settings, rollout, most_decoded)
            for scene, most_decoded in zip(scenes, _MOST_DECODED, strict=False)
            for rollout in _recorded(scene)
            if videos
        }
        plots = {key: plot for scene in scenes for key, plot in plots_of(settings, scene).items()}
    media = dict.fromkeys(plots, Media()) | {key: clip.result() for key, clip in clips.items()}
    return {rollout: replace(each, plots=plots.get(rollout)) for rollout, each in media.items()}


def plots_of(settings: ArenaSettings, scene: DifferingScene) -> dict[str, JointPlots]:
    """Plot those of a scene's two rollouts whose steps can be read, by their ids."""
    found: dict[str, Steps] = {}
    for rollout in _recorded(scene):
        with (
            suppress(UserError),
            _fetched(settings, rollout, BLURRED) as folder,
            Recording(folder) as recording,
        ):
            if len(steps := read_steps(recording, _MOST_STEPS)):
                found[rollout] = steps
    return plot_joints(found)


def _video(settings: ArenaSettings, rollout: str, most_decoded: int) -> Media:
    try:
        with _fetched(settings, rollout, VIDEO) as folder:
            clip = clip_of(folder / VIDEO, _VIDEO_BYTES, most_decoded)
    except UserError as error:
        return Media(problem=str(error))
    return Media(_url('video/mp4', clip.video), _url('image/jpeg', clip.poster), clip.speed)


def _recorded(scene: DifferingScene) -> list[str]:
    return [side.rollout for side in scene.sides if side.rollout]


@contextmanager
def _fetched(settings: ArenaSettings, rollout: str, name: str) -> Iterator[Path]:
    """Give a local folder that holds this file of a recording."""
    if not settings.recordings_bucket:
        yield settings.recordings_folder / rollout
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            store = open_store(settings)
            with closing(store.open(f'{rollout}/{name}', 0, _MOST_DOWNLOADED + 1)) as stream:
                size = Path(folder, name).write_bytes(stream.read())
        except Exception:  # noqa: BLE001 - boto3's errors in a stream share no base
            raise UserError('the bucket did not give the file') from None
        if size > _MOST_DOWNLOADED:
            raise UserError('the file is too large to fetch from the bucket')
        yield Path(folder)


def _url(kind: str, content: bytes) -> str:
    return f'data:{kind};base64,{base64.b64encode(content).decode()}'
