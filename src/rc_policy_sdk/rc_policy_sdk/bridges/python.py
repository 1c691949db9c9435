"""Loads a policy that is a Python object, named on the command line."""

import importlib
import sys
from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from rc_core.errors import UserError
from rc_policy_sdk.bridges.bridge import Inputs
from rc_policy_sdk.policy import Policy, Robot
from rc_policy_sdk.profiles.conversion import Conversion
from rc_policy_sdk.profiles.profile import Profile


def find_object(target: str) -> Any:
    module_name, _, attribute = target.partition(':')
    if not all(part.isidentifier() for part in f'{module_name}.{attribute}'.split('.')):
        raise UserError(f'--python takes module:object, such as my_policy:policy, not {target!r}')
    sys.path.insert(0, str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        raise UserError(f'cannot import {module_name}: {error}') from None
    try:
        found = attrgetter(attribute)(module)
    except AttributeError:
        raise UserError(f'module {module_name} has no {attribute!r}') from None
    if not callable(found):
        raise UserError(f'a policy must be callable, and a {type(found).__name__} is not')
    return found


def loader(target: str, capacity: int, alone: bool) -> Callable[[], Policy]:
    """A class is instantiated at each load. Any other object is the policy itself."""
    found = find_object(target)
    if isinstance(found, type):
        return found
    if capacity > 1 and hasattr(found, 'reset'):
        raise UserError(f'{target} remembers its episode: for --capacity, name its class')
    if not alone and hasattr(found, 'close'):
        raise UserError(f'{target} could not be loaded again after close(): name its class')
    return lambda: found


class PythonClient:
    """Shows a policy its observation, and the robot's range, in its own names and units."""

    def __init__(self, policy: Policy, profile: Profile) -> None:
        self._policy = policy
        self._profile = profile

    def reset(self) -> None:
        if reset := getattr(self._policy, 'reset', None):
            reset()

    def infer(self, inputs: Inputs) -> object:
        robot = inputs.source.robot
        to_model = Conversion(self._profile, robot).to_model
        lower, upper = np.sort([to_model(robot.lower), to_model(robot.upper)], axis=0)
        converted = Robot(
            embodiment=robot.embodiment,
            control_rate=self._profile.rate,
            joint_names=robot.joint_names,
            lower=lower,
            upper=upper,
            home=to_model(robot.home),
            kinds=robot.kinds,
            hands=robot.hands,
        )
        return self._policy(
            replace(
                inputs.source,
                positions=inputs.whole_state,
                images=inputs.images,
                robot=converted,
                tail=inputs.tail,
                delay=inputs.delay,
            )
        )

    def close(self) -> None:
        if close := getattr(self._policy, 'close', None):
            close()
