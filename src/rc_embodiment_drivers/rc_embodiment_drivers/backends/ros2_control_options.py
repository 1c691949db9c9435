"""Defines what a site's config says about its ros2_control set-up."""

from typing import Annotated

from pydantic import AfterValidator, Field, model_validator

from rc_core.embodiment import Embodiment
from rc_core.errors import UserError
from rc_core.models import Model, unknown
from rc_core.workspace import GripperEnds
from rc_runtime.topics import absolute_name

RosName = Annotated[str, AfterValidator(absolute_name)]


class Ros2ControlOptions(Model):
    """Validates the backend_options of a robot on ros2_control."""

    joint_states: tuple[RosName, ...] = Field(
        default=('/joint_states',),
        min_length=1,
        description="The topics of the robot's joint_state_broadcasters, each at 30 Hz or more.",
    )
    trajectory_controllers: tuple[RosName, ...] = Field(
        default=(),
        description='The full names of its JointTrajectoryControllers, one for each arm.',
        examples=[['/arm_controller']],
    )
    forward_controllers: tuple[RosName, ...] = Field(
        default=(),
        description='The full names of its ForwardCommandControllers, on the position interface.',
        examples=[['/gripper_controller']],
    )
    joint_names: dict[str, str] = Field(
        default={},
        description="The robot's name for each joint, where it is not the embodiment's.",
        examples=[{'gripper': 'finger_joint'}],
    )
    grippers: dict[str, GripperEnds] = Field(
        default={},
        description="For each gripper, its joint's position when closed and when open.",
        examples=[{'gripper': {'closed': 0.7929, 'open': 0.0}}],
    )
    collision_topic: RosName | None = Field(
        default=None,
        description='A std_msgs/String topic on which the robot reports a collision or a reflex.',
        examples=['/franka/reflex'],
    )

    @model_validator(mode='after')
    def _check_names(self) -> 'Ros2ControlOptions':
        _refuse_repeats(self.trajectory_controllers + self.forward_controllers)
        _refuse_repeats(self.joint_states)
        return self

    @property
    def brakes_itself(self) -> bool:
        return bool(self.trajectory_controllers)

    def robot_names(self, embodiment: Embodiment) -> tuple[str, ...]:
        return tuple(self.joint_names.get(name, name) for name in embodiment.joint_names)

    def check_fit(self, embodiment: Embodiment) -> None:
        if embodiment.mask('base').any():
            raise UserError(f'ros2_control commands positions, and {embodiment.name} has a base')
        if not self.trajectory_controllers + self.forward_controllers:
            raise UserError('backend_options: set trajectory_controllers or forward_controllers')
        grippers = [joint.name for joint in embodiment.joints if joint.kind == 'gripper']
        for key, kind, given, known in (
            ('joint_names', 'joint', self.joint_names, embodiment.joint_names),
            ('grippers', 'gripper', self.grippers, grippers),
        ):
            for name in given:
                if name not in known:
                    raise UserError(f'backend_options.{key}: {unknown(kind, name, known)}')
        for name in grippers:
            if name not in self.grippers:
                raise UserError(f'backend_options.grippers: add {name}: {{closed: ..., open: ...}}')
        try:
            _refuse_repeats(self.robot_names(embodiment))
        except ValueError as error:
            raise UserError(f'backend_options.joint_names: {error}') from None


def _refuse_repeats(names: tuple[str, ...]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f'{name!r} is listed twice')
