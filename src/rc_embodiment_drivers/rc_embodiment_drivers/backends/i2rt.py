"""Drives two I2RT YAM arms, each on its own CAN bus."""

from contextlib import ExitStack
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from rc_core.backend import Connection, Reading, RobotError
from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_core.models import Model, Number
from rc_embodiment_drivers.backends.i2rt_folding import Folding
from rc_embodiment_drivers.backends.vendor import claim_device, require_embodiment, vendor_imports

INSTALL = (
    "'python-can>=4.5,<5' 'crcmod-plus>=2.3.1' 'tyro>=1' packaging",
    # Its own requirements would replace NumPy with a version that ROS 2 Jazzy cannot use.
    '--no-deps git+https://github.com/i2rt-robotics/i2rt@5d47b358bafb30c65e397f2ece506550a0db4594',
)
PARKING_TIMEOUT = 20.0  # seconds


def _check_stroke(ends: tuple[float, float]) -> tuple[float, float]:
    if not 0.5 <= abs(ends[0] - ends[1]) <= 7:
        raise ValueError("a gripper's two ends are between 0.5 and 7 radians apart")
    return ends


_Ends = Annotated[tuple[Number, Number], AfterValidator(_check_stroke)]
_Channel = Annotated[str, Field(pattern=r'^[\w.-]{1,15}$')]
_ENDS = "The {} gripper motor's angles, closed then open, as docs/robots/yam.md measures them."


class I2rtBackend:
    """Holds both arms from the moment it connects, and parks them before it lets go."""

    embodiments: tuple[str, ...] = ('yam',)

    class Options(Model):
        """Names the arms' buses, and describes their grippers."""

        left_channel: _Channel = Field(description="The left arm's CAN bus.", examples=['can_left'])
        right_channel: _Channel = Field(
            description="The right arm's CAN bus.", examples=['can_right']
        )
        left_gripper: _Ends = Field(description=_ENDS.format('left'), examples=[[0.0, -6.57]])
        right_gripper: _Ends = Field(description=_ENDS.format('right'), examples=[[0.0, -6.57]])
        gripper_type: Literal['linear_4310', 'linear_3507', 'crank_4310', 'flexible_4310'] = Field(
            'linear_4310', description="Both grippers' model, by its name in i2rt."
        )

        @model_validator(mode='after')
        def _check_channels(self) -> 'I2rtBackend.Options':
            if self.left_channel == self.right_channel:
                raise ValueError('each arm needs a CAN bus of its own')
            return self

    def __init__(self, connection: Connection) -> None:
        require_embodiment('i2rt', self.embodiments, connection.embodiment)
        with vendor_imports(*INSTALL):
            from rc_embodiment_drivers.backends.i2rt_arm import Arm
        options = connection.options
        self._read_only = connection.read_only
        self._connection = connection
        arms = [
            Arm('left', options.left_channel, options.left_gripper, connection),
            Arm('right', options.right_channel, options.right_gripper, connection),
        ]
        self._arms: list[Arm] = []
        with ExitStack() as on_failure:
            for channel in () if self._read_only else (options.left_channel, options.right_channel):
                on_failure.enter_context(claim_device(channel))
            # An arm that was caught in mid-air is parked, not dropped, if the other one fails.
            on_failure.callback(self._park)
            for arm in arms:
                try:
                    arm.connect()
                except RobotError as error:
                    arm.close()
                    raise UserError(str(error)) from None
                self._arms.append(arm)
            self._exit = on_failure.pop_all()

    def read(self) -> Reading:
        # Both, even if the first fails: an arm takes a hold only if it has just been read.
        poses, problems = [], []
        for arm in self._arms:
            try:
                poses.append(arm.read())
            except RobotError as error:
                problems.append(str(error))
        if problems:
            raise RobotError('; '.join(problems))
        overheated = tuple(joint for arm in self._arms for joint in arm.heat.overheated)
        goal = np.concatenate([arm.stream.goal() for arm in self._arms])
        return Reading(np.concatenate(poses), overheated=overheated, goal=goal)

    def command(self, positions: Vector) -> None:
        if self._read_only:
            raise RobotError('the arms were opened only to be read')
        with ExitStack() as each_even_if_one_fails:
            for arm, goal in zip(self._arms, np.split(positions, 2), strict=True):
                each_even_if_one_fails.callback(arm.stream.move, goal)

    def hold(self, positions: Vector) -> None:
        self.command(positions)

    def close(self) -> None:
        self._exit.close()

    def _park(self) -> None:
        try:
            if not self._read_only:
                Folding(self._arms, self._connection).run(PARKING_TIMEOUT)
        finally:
            for arm in self._arms:
                arm.close()
