"""Mends and blurs recordings. That is slow, so the blur queue does it in a child process."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import cv2
import simplejpeg
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage

from rc_core.errors import UserError
from rc_core.files import put_in_place, sync
from rc_recorder.bag import Bag, surviving_messages, surviving_metadata
from rc_recorder.capture import picture_message
from rc_recorder.faces import Detector, cover, to_cover
from rc_recorder.video import write_video
from rc_runtime import recording_files as files
from rc_runtime.recording_files import Stage, stage
from rc_runtime.recordings import Recording, camera_topic

cv2.setNumThreads(0)

_detector = cache(Detector)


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
    if not (path / files.UNBLURRED).exists():
        metadata = next(filter(None, map(surviving_metadata, parts)), {})
        with _drafts(path) as drafts:
            count = 0
            with closing(Bag(drafts / files.UNBLURRED, metadata | {'complete': 'false'})) as bag:
                for part in parts:
                    for schema, channel, message in surviving_messages(part):
                        assert schema is not None
                        bag.write(schema, channel.topic, message.log_time, message.data)
                        count += 1
            if count:
                put_in_place(drafts / files.UNBLURRED, path / files.UNBLURRED)
    for part in parts:
        part.unlink()
    if stage(path) is Stage.EMPTY:
        shutil.rmtree(path)


def _blur(path: Path) -> None:
    with _drafts(path) as drafts:
        if (path / files.RENDERED).exists():
            shutil.copyfile(path / files.UNBLURRED, drafts / files.BLURRED)
        else:
            with closing(Recording(path)) as unblurred:
                _cover_faces(unblurred, drafts / files.BLURRED)
        # From the blurred copy, so that the two cannot differ in what they show.
        with closing(Recording(drafts)) as blurred:
            if blurred.cameras:
                write_video(blurred, drafts / files.VIDEO)
                put_in_place(drafts / files.VIDEO, path / files.VIDEO)
        shutil.copystat(path / files.UNBLURRED, drafts / files.BLURRED)  # dated as recorded
        put_in_place(drafts / files.BLURRED, path / files.BLURRED)
    (path / files.UNBLURRED).unlink()
    sync(path)


def _cover_faces(recording: Recording, path: Path) -> None:
    found = {
        camera_topic(camera): list(_detector().search(recording.frames(camera)))
        for camera in recording.cameras
    }
    written = dict.fromkeys(found, 0)
    with closing(Bag(path, recording.metadata | {'faces': 'blurred'})) as bag:
        for schema, channel, message in recording.reader.iter_messages():
            assert schema is not None
            data, topic = message.data, channel.topic
            # By its type, so that a picture that was not searched is an error.
            if schema.name.endswith('Image'):
                boxes = to_cover(found[topic], written[topic])
                written[topic] += 1
                if len(boxes):
                    picture = deserialize_message(data, CompressedImage)
                    frame = cover(simplejpeg.decode_jpeg(picture.data), boxes)
                    data = picture_message(picture.header, frame)
            bag.write(schema, topic, message.log_time, data)
