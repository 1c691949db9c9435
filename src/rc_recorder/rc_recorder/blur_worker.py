"""Mends and blurs recordings. That is slow, so the blur queue does it in a child process."""

import os
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import cv2
import simplejpeg
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage

from rc_core.errors import UserError
from rc_core.files import put_in_place, sync
from rc_core.playback.recording import Recording
from rc_core.recordings import BLURRED, STEPS_TOPIC, UNBLURRED, VIDEO, camera_topic, recorded_topic
from rc_recorder.bag import Bag, surviving_messages, surviving_metadata
from rc_recorder.capture import picture_message
from rc_recorder.faces import Boxes, Detector, cover, to_cover
from rc_recorder.video import write_video
from rc_runtime import recording_files as files
from rc_runtime.process import keep_freed_memory
from rc_runtime.recording_files import Stage, stage

cv2.setNumThreads(0)


def advance(folder: Path | str) -> None:
    """Takes a recording to its next stage, or keeps it back with the reason."""
    path = Path(folder)
    try:
        if stage(path) is Stage.UNFINISHED:
            _mend(path)
        else:
            _blur(path)
    except Exception as error:  # noqa: BLE001 - whatever failed, the recording stays here
        reason = str(error) if isinstance(error, UserError) else repr(error)
        (path / files.KEPT_BACK).write_text(reason)


@contextmanager
def _drafts(path: Path) -> Iterator[Path]:
    folder = path / 'drafts'
    folder.mkdir(exist_ok=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def _mend(path: Path) -> None:
    parts = sorted(path.glob(files.PARTS))
    if not (path / UNBLURRED).exists():
        metadata = next(filter(None, map(surviving_metadata, parts)), {})
        with _drafts(path) as drafts:
            count = 0
            with closing(Bag(drafts / UNBLURRED, metadata | {'complete': 'false'})) as bag:
                for part in parts:
                    for schema, channel, message in surviving_messages(part):
                        assert schema is not None
                        bag.write(schema, channel.topic, message.log_time, message.data)
                        count += 1
            if count:
                put_in_place(drafts / UNBLURRED, path / UNBLURRED)
    for part in parts:
        part.unlink()
    if stage(path) is Stage.EMPTY:
        shutil.rmtree(path)


def _blur(path: Path) -> None:
    with _drafts(path) as drafts:
        with Recording(path, unblurred=True) as original:
            boxes = None if (path / files.RENDERED).exists() else _search(path, original.cameras)
            _copy(original, drafts / BLURRED, boxes)
        # From the blurred copy, so that the two cannot differ in what they show.
        with Recording(drafts) as blurred:
            if blurred.cameras:
                write_video(blurred, drafts / VIDEO)
                put_in_place(drafts / VIDEO, path / VIDEO)
        shutil.copystat(path / UNBLURRED, drafts / BLURRED)  # dated as recorded
        put_in_place(drafts / BLURRED, path / BLURRED)
    (path / UNBLURRED).unlink()
    sync(path)


def _copy(recording: Recording, path: Path, boxes: dict[str, Iterator[Boxes]] | None) -> None:
    """Write the steps, the other topics and the pictures apart, so that each is read quickly."""
    steps = {recorded_topic(STEPS_TOPIC)}
    pictures = {camera_topic(camera): camera for camera in recording.cameras}
    metadata = recording.metadata if boxes is None else recording.metadata | {'faces': 'blurred'}
    with closing(Bag(path, metadata)) as bag:
        for topics in steps, recording.counts.keys() - steps - pictures.keys():
            for schema, channel, message in recording.reader.iter_messages(topics):
                assert schema is not None
                if schema.name.endswith('Image'):
                    raise UserError(f'{channel.topic} holds pictures of an unknown camera')
                bag.write(schema, channel.topic, message.log_time, message.data)
            bag.flush()
        for schema, channel, message in recording.reader.iter_messages(pictures):
            assert schema is not None
            data = message.data
            if boxes is not None:
                data = _covered(data, next(boxes[pictures[channel.topic]]))
            bag.write(schema, channel.topic, message.log_time, data)


def _search(path: Path, cameras: Sequence[str]) -> dict[str, Iterator[Boxes]]:
    """Return what to cover in each picture of each camera, using every core that is idle."""
    keep_freed_memory(128)  # the enlarged search frees nearly that much each time
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        return dict(zip(cameras, threads.map(partial(_search_camera, path), cameras), strict=True))


def _search_camera(path: Path, camera: str) -> Iterator[Boxes]:
    with Recording(path, unblurred=True) as recording:
        found = list(Detector().search(recording.frames(camera)))
    return (to_cover(found, index) for index in range(len(found)))


def _covered(message: bytes, boxes: Boxes) -> bytes:
    if not len(boxes):
        return message
    picture = deserialize_message(message, CompressedImage)
    return picture_message(picture.header, cover(simplejpeg.decode_jpeg(picture.data), boxes))
