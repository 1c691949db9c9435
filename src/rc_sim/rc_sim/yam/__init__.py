"""Describes two YAM arms, side by side at their table."""

from pathlib import Path

from rc_sim.arms import ChainArm, ParallelGripper
from rc_sim.rig import Camera, Rig

_ARM = Path(__file__).with_name('arm.xml')
_MOUNTS = {'left_': (0, 0.305), 'right_': (0, -0.305)}  # as in station.xml
_READY = {f'joint{n}': angle for n, angle in enumerate((0, 1.85, 1.35, -1.07, 0, 0), 1)}
_GRIPPER = ParallelGripper(('gripper',), stroke=0.095)

RIG = Rig(
    model=_ARM.with_name('station.xml'),
    fingers=tuple(side + finger for side in _MOUNTS for finger in ('finger', 'other_finger')),
    arms=tuple(ChainArm(_ARM, 'grasp', _READY, _GRIPPER, mount=mount) for mount in _MOUNTS.items()),
    camera=Camera('top', position=(0.72, 0.0, 0.88), looks_at=(0.24, 0.0, 0.0), vertical_field=0.9),
    cube_side=0.04,
    target_radius=0.047,
    reach=(0.31, 0.41),
    sweep=0.48,
    hard_push=60.0,
    firm_push=8.0,
    timeout_steps=420,
)
