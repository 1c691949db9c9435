"""Describes what the probe node saw of a robot and its cameras."""

from rc_core.models import Model


class CameraFindings(Model):
    """Holds what was seen of one camera."""

    problem: str
    rate: float
    size: tuple[int, int] | None  # width and height


class Findings(Model):
    """Holds what was seen of the robot and of each camera."""

    problem: str  # why the robot could not be read, even once, after it had time to connect
    positions: tuple[float, ...] | None
    read_seconds: float  # the median
    state_rates: dict[str, float]  # by topic
    cameras: dict[str, CameraFindings]
    real_time: bool
