"""Takes the first frame of a stored video, as a JPEG."""

import io
from contextlib import closing

from rc_arena.recording_store import Store
from rc_arena.records import Video
from rc_core.wire import encode_frame

# A site's videos have their index at the start, and the first frame right after it.
_MOST_BYTES = 2**21
_MOST_PIXELS = 2**23


def first_frame(store: Store, video: Video) -> bytes | None:
    """Return None for a damaged video. Raises an OSError if the store cannot give it."""
    import av

    size = min(video.size, _MOST_BYTES)
    with closing(store.open(video.key, 0, size)) as stream:
        content = io.BytesIO(stream.read(size))
    limits = {'max_pixels': str(_MOST_PIXELS)}
    try:
        with av.open(content, 'r', 'mp4', options=limits) as container:
            container.streams.video[0].codec_context.options = limits
            frame = next(container.decode(video=0)).to_ndarray(format='rgb24')
            return encode_frame(frame.astype('uint8'))
    except (av.FFmpegError, AttributeError, IndexError, StopIteration, ValueError):
        return None
