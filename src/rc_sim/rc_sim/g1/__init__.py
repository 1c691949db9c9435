"""Describes a Unitree G1, standing at a table."""

from pathlib import Path

from rc_sim.arms import ChainArm
from rc_sim.g1.hand import Dex3
from rc_sim.rig import Camera, Rig, Standing

_MODEL = Path(__file__).with_name('body.xml')
_SIDES = {'left': 1, 'right': -1}


def _arm(side: str, sign: int) -> ChainArm:
    palm_down = {
        'shoulder_pitch': -0.35,
        'shoulder_roll': 0.3 * sign,
        'shoulder_yaw': -0.15 * sign,
        'elbow': 0.2,
        'wrist_roll': 1.3 * sign,
        'wrist_pitch': -0.05,
        'wrist_yaw': -0.5 * sign,
    }
    ready = {f'{side}_{name}': angle for name, angle in palm_down.items()}
    arm = ChainArm(_MODEL, f'{side}_grasp', ready, Dex3(side), pivot=(0, 0.15 * sign))
    # The elbow stays out, or the upper arm would be sent into the torso.
    arm.keep_within(f'{side}_shoulder_roll', *sorted((0.2 * sign, 2.0 * sign)))
    return arm


RIG = Rig(
    model=_MODEL,
    fingers=tuple(
        f'{side}_{link}'
        for side in _SIDES
        for link in ('index_0', 'index_1', 'middle_0', 'middle_1', 'thumb_1', 'thumb_2')
    ),
    arms=tuple(_arm(side, sign) for side, sign in _SIDES.items()),
    # Where the head's camera is while the robot stands at home.
    camera=Camera(
        'ego',
        position=(0.0536, 0.0175, 0.5039),
        looks_at=(0.5137, 0.0175, 0),
        vertical_field=1.0123,
    ),
    cube_side=0.05,
    target_radius=0.058,
    reach=(0.275, 0.335),
    sweep=0.4,
    hard_push=60.0,
    firm_push=8.0,
    timeout_steps=420,
    standing=Standing(table_edge=0.14, table_height=0.76),
)
