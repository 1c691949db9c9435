"""Describes the SO-101 at its table."""

from pathlib import Path

from rc_sim.rig import Camera, Rig
from rc_sim.so101.kinematics import So101Arm

RIG = Rig(
    model=Path(__file__).with_name('arm.xml'),
    fingers=('hand', 'jaw'),
    arms=(So101Arm(),),
    camera=Camera(
        'front', position=(0.54, 0.24, 0.38), looks_at=(0.16, 0.0, 0.095), vertical_field=0.8
    ),
    cube_side=0.03,
    target_radius=0.035,
    reach=(0.16, 0.23),
    sweep=0.7,
    hard_push=40.0,
    firm_push=4.0,
    timeout_steps=210,
)
