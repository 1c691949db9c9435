"""Decodes an observation's images side by side, since the robot waits for them."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future

from rc_core.backend import Frame
from rc_core.proto.v1.robot_pb2 import Image
from rc_core.wire import decode_frame


def decode_frames(images: Sequence[Image], needed: tuple[int, int]) -> dict[str, Frame]:
    frames = {image.camera: Future[Frame]() for image in images}

    def decode(image: Image) -> None:
        try:
            frames[image.camera].set_result(decode_frame(image.jpeg, needed))
        except Exception as error:  # noqa: BLE001 (raised again by result)
            frames[image.camera].set_exception(error)

    # Not an executor: that refuses work once the main thread ends, while another may still serve.
    for image in images[1:]:
        threading.Thread(target=decode, args=(image,), daemon=True).start()
    if images:
        decode(images[0])
    return {camera: frame.result() for camera, frame in frames.items()}
