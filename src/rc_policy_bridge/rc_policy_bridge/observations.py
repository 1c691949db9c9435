"""Turns the robot's newest joint states and camera frames into the relay's messages."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import Image, JointState

from rc_core.backend import Frame
from rc_core.embodiment import Embodiment
from rc_core.proto.v1 import robot_pb2
from rc_core.wire import robot_message
from rc_msgs.msg import DriverState
from rc_policy_bridge.frames import compress
from rc_policy_bridge.hands import Hands
from rc_runtime import qos, topics
from rc_runtime.images import to_rgb
from rc_runtime.polling import Sampled

# The safety monitor's own limits are tighter, and it is the one that latches.
MAX_AGE = 1.5


class _Compressed(NamedTuple):
    """Holds a frame's JPEG, with the message and the size that it was made for."""

    image: Image
    needed: tuple[int, int]
    jpeg: bytes


class Observer:
    """Reads the robot's topics.

    If one is silent, it raises a ValueError worded for the operator.
    """

    def __init__(self, node: Node, embodiment: Embodiment, hands: Hands) -> None:
        self._hands = hands
        self._embodiment = embodiment
        self._joints = Sampled(node, JointState, topics.JOINT_STATES, qos.SENSOR, MAX_AGE)
        self._driver = Sampled(node, DriverState, topics.DRIVER_STATE, qos.STATE, math.inf)
        self._compressed: dict[str, _Compressed] = {}
        self._cameras = {
            name: Sampled(node, Image, topics.camera(name), qos.SENSOR, MAX_AGE)
            for name in embodiment.cameras
        }

    def robot(self, start_pose: Sequence[float] = ()) -> robot_pb2.Robot:
        """Describe the robot, whose home is the start pose if there is one."""
        if (driver := self._driver.get()) is None:
            raise ValueError('the policy bridge has no signal from the driver')
        sizes = {name: frame.shape for name, frame in self._frames().items()}
        robot = robot_message(self._embodiment, sizes)
        ranges = zip(robot.joints, driver.calibrated_lower, driver.calibrated_upper, strict=False)
        for joint, lower, upper in ranges:
            joint.calibrated_lower, joint.calibrated_upper = lower, upper
        for joint, position in zip(robot.joints, start_pose, strict=False):
            joint.home = position
        robot.hands.extend(self._hands.described([joint.home for joint in robot.joints]))
        return robot

    def has_frames_since(self, time: float) -> bool:
        return all(camera.get(since=time) for camera in self._cameras.values())

    def observation(self, call: int, step: int, needed: tuple[int, int]) -> robot_pb2.Observation:
        state = self._joints.get()
        positions = dict(zip(state.name, state.position, strict=False)) if state else {}
        if not positions.keys() >= set(self._embodiment.joint_names):
            raise ValueError("the policy bridge has no signal from the robot's joints")
        ordered = [positions[name] for name in self._embodiment.joint_names]
        return robot_pb2.Observation(
            call=call,
            step=step,
            positions=ordered,
            poses=self._hands.poses(ordered),
            images=self.images(needed),
        )

    def images(self, needed: tuple[int, int]) -> list[robot_pb2.Image]:
        """The newest frames. One that was compressed by an earlier call is not compressed again."""
        for name in self._cameras:
            image, done = self._image(name), self._compressed.get(name)
            if done is None or done.image is not image or done.needed != needed:
                jpeg = compress(_to_rgb(name, image), needed)
                self._compressed[name] = _Compressed(image, needed, jpeg)
        return [
            robot_pb2.Image(camera=name, jpeg=done.jpeg) for name, done in self._compressed.items()
        ]

    def _frames(self) -> dict[str, Frame]:
        return {name: _to_rgb(name, self._image(name)) for name in self._cameras}

    def _image(self, name: str) -> Image:
        if (image := self._cameras[name].get()) is None:
            raise ValueError(f'the policy bridge has no signal from the {name} camera')
        return image


def _to_rgb(name: str, image: Image) -> Frame:
    try:
        return to_rgb(image)
    except ValueError as error:
        raise ValueError(f'the {name} camera cannot be read: {error}') from None
