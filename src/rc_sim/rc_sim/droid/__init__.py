"""Describes a Franka with a Robotiq gripper, at its table."""

from pathlib import Path

from rc_sim.arms import ChainArm, ParallelGripper
from rc_sim.rig import Camera, Rig

_MODEL = Path(__file__).with_name('arm.xml')
_READY = {f'joint{n}': angle for n, angle in enumerate((0, 0.2, 0, -2.3, 0, 2.5, 0), 1)}

RIG = Rig(
    model=_MODEL,
    fingers=('finger', 'other_finger'),
    arms=(ChainArm(_MODEL, 'grasp', _READY, ParallelGripper(('gripper',), stroke=0.085)),),
    camera=Camera(
        'exterior_1', position=(1.02, 0.42, 0.66), looks_at=(0.42, 0.0, 0.17), vertical_field=0.9
    ),
    cube_side=0.04,
    target_radius=0.047,
    reach=(0.42, 0.58),
    sweep=0.42,
    hard_push=100.0,
    firm_push=40.0,  # the threshold of DROID's reflex
    timeout_steps=210,
    impedance=True,
)
