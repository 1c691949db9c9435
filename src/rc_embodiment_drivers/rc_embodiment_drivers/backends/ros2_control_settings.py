"""Finds the settings under which a ros2_control controller would not move as it is told to."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from rc_core.embodiment import Joint

# The parameters that are judged here. Every controller in a controller manager has `update_rate`.
JUDGED = re.compile(
    r'joints|command_joints|interface_name|command_interfaces|update_rate|use_sim_time|cmd_timeout'
    r'|interpolate_from_desired_state|open_loop_control|interpolation_method|speed_scaling.*'
    r'|allow_integration_in_goal_trajectories'
    r'|gains\..*\.(p|ff_velocity_scale)|constraints\.(goal_time|.*\.trajectory)'
)
# A trajectory waits for the controller's next cycle, and the planner allows for 10 ms.
MIN_TRAJECTORY_RATE = 100

# The share of max_acceleration that a velocity controller's gain may add.
_GAIN_SHARE = 0.25
_SCALING_INTERFACES = (
    'speed_scaling.state_interface',
    'speed_scaling.command_interface',
    'speed_scaling_interface_name',  # in Universal Robots' own controller
)
_GIVES_UP = re.compile(r'cmd_timeout|constraints\..*')


def forward_faults(settings: Mapping[str, Any], control_rate: float) -> Iterator[str]:
    """Each wrong setting of a forward controller, as words that follow its name."""
    if settings.get('interface_name') != 'position':
        yield 'is not on the position interface: set `interface_name: position`'
    if settings.get('update_rate', control_rate) < control_rate:
        yield f'would merge steps: raise `update_rate` to at least {control_rate:g} Hz'


def trajectory_faults(settings: Mapping[str, Any], joints: Mapping[str, Joint]) -> Iterator[str]:
    """Each wrong setting of a trajectory controller, as words that follow its name.

    A parameter that it lacks is no fault, because it then lacks that behaviour too.
    """
    yield from _interface_faults(settings, joints)
    yield from _timing_faults(settings)
    switches = ('interpolate_from_desired_state', 'open_loop_control')
    from_desired = [settings[name] for name in switches if name in settings]
    if from_desired and not any(from_desired):
        yield 'would jerk at every command: set `interpolate_from_desired_state: true`'
    if settings.get('interpolation_method', 'splines') != 'splines':
        yield 'would jump from point to point: set `interpolation_method: splines`'
    if set(settings.get('command_joints') or joints) != set(joints):
        yield 'commands other joints than it reads: remove `command_joints`'
    limits = [name for name, value in settings.items() if _GIVES_UP.fullmatch(name) and value]
    if limits:
        yield f'could drop a trajectory without telling the site: remove {_quoted(limits)}'


def continuous_faults(continuous: Collection[str]) -> Iterator[str]:
    """Refuse the continuous joints of a controller on the velocity interface.

    To unwrap such a joint, upstream reads the first point's positions, which that one lacks.
    """
    if continuous:
        yield (
            f'would crash on a continuous joint: make {_quoted(sorted(continuous))} revolute in '
            "the robot's URDF, and restart its controller manager"
        )


def _interface_faults(settings: Mapping[str, Any], joints: Mapping[str, Joint]) -> Iterator[str]:
    interfaces = settings.get('command_interfaces')
    if interfaces is None:
        return
    if 'position' in interfaces:
        yield (
            'skips a cycle at each new trajectory, which doubles the speed on the position '
            'interface: set `command_interfaces` to [velocity] or [effort], with `gains`, or use a '
            'forward controller if the servos smooth their own steps'
        )
        return
    gains = {name: settings.get(f'gains.{name}.p', 0.0) for name in joints}
    limp = [f'gains.{name}.p' for name, gain in gains.items() if gain <= 0]
    if limp:
        yield f'would not hold its position: set {_quoted(limp)} above 0'
    if 'velocity' not in interfaces:
        return
    if not settings.get('allow_integration_in_goal_trajectories'):
        yield (
            'would double its acceleration at every command: set '
            '`allow_integration_in_goal_trajectories: true`'
        )
    # The skipped cycle leaves an error of one cycle's travel, which p turns into acceleration.
    highest = _GAIN_SHARE * min(
        joint.max_acceleration / joint.max_speed for joint in joints.values()
    )
    if max(gains.values()) > highest:
        yield f'would jerk at every command: set each `gains.JOINT.p` to at most {highest:.3g}'
    if any(settings.get(f'gains.{name}.ff_velocity_scale') != 1 for name in joints):
        yield 'would stray from its trajectory: set each `gains.JOINT.ff_velocity_scale` to 1.0'


def _timing_faults(settings: Mapping[str, Any]) -> Iterator[str]:
    scaling = [name for name in _SCALING_INTERFACES if settings.get(name)]
    if settings.get('speed_scaling.initial_scaling_factor', 1) != 1:
        scaling.append('speed_scaling.initial_scaling_factor')
    if scaling:
        yield (
            'has speed scaling, which each new trajectory would override: remove '
            f"{_quoted(scaling)}, and slow the robot with the site's `limits`"
        )
    if settings.get('use_sim_time'):
        yield "does not run on the site's clock: set `use_sim_time: false`"
    if settings.get('update_rate', MIN_TRAJECTORY_RATE) < MIN_TRAJECTORY_RATE:
        yield f'would take commands late: raise `update_rate` to at least {MIN_TRAJECTORY_RATE} Hz'


def _quoted(names: list[str]) -> str:
    return ', '.join(f'`{name}`' for name in names)
