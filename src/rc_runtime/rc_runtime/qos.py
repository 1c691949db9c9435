"""Defines the quality of service of each kind of topic."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

# Only the newest matters, and a late joiner must never act on an old one.
COMMAND = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE)
# None may be lost.
EVENT = QoSProfile(depth=10, reliability=ReliabilityPolicy.RELIABLE)
# Best effort, but a short pulse is not overwritten by the message that ends it.
PULSE = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
# A late joiner gets the current value.
STATE = QoSProfile(
    depth=1, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
)
# Best effort hears every kind of publisher; depth 1 never hands over a backlog as if it were fresh.
SENSOR = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
