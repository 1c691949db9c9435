"""Defines what a site and the arena agree on about a rollout's recording."""

BLURRED, VIDEO = 'rollout.mcap', 'rollout.mp4'
# Only these two ever leave the site.
RECORDING_FILES = (BLURRED, VIDEO)
UNBLURRED = 'unblurred.mcap'
MAX_FILE_BYTES = 8 * 10**9
MAX_PIECE_BYTES = 256 * 1024

METADATA = 'robocolosseum'
VERSION = '1'
STEPS_TOPIC = 'control_steps'
NANOSECONDS = 10**9


def recorded_topic(topic: str) -> str:
    """Not the live name, or `ros2 bag play` would send the recorded commands to a driver."""
    return f'/recording/{topic}'


def camera_topic(camera: str) -> str:
    return recorded_topic(f'cameras/{camera}/image_raw/compressed')
