"""Lists the guard's constraints: which solids stay how far apart, and how slowly they pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rc_guard.engine import mujoco
from rc_guard.solids import Solids


@dataclass(frozen=True)
class Spacing:
    """Says how far apart two solids stay, and how slowly they pass."""

    clearance: float  # m that two solids keep between them
    passing_speed: float  # m/s at which they may move past or toward each other when that close
    sink: float = 0.0  # m that one may go past the clearance, to rest on the other


# Tasks need contact, and a hand's solids are a little larger than the hand.
HAND_ON_SURFACE = Spacing(0.001, 0.1, sink=0.004)
ARM_OVER_SURFACE = Spacing(0.005, 0.1)
BETWEEN_HANDS = Spacing(0.003, 0.1)
BETWEEN_LINKS = Spacing(0.01, 0.2)
AROUND_BOXES = Spacing(0.02, 0.25)

Pair = tuple[int, int, Spacing]


def _body(solids: Solids) -> Iterator[Pair]:
    model = solids.model
    excluded = set(model.exclude_signature.tolist())
    for first, second in combinations(solids.robot, 2):
        low, high = sorted(int(body) for body in model.geom_bodyid[[first, second]])
        links = model.body_weldid[[low, high]]
        parents = model.body_weldid[model.body_parentid[links]]
        joined = links[0] in (links[1], parents[1]) or links[1] == parents[0]
        same_arm_link = (solids.arm_joints[first] == solids.arm_joints[second]).all()
        if not (joined or same_arm_link or (low << 16) + high in excluded):
            hands = solids.is_hand(first) and solids.is_hand(second)
            yield first, second, BETWEEN_HANDS if hands else BETWEEN_LINKS


def _surface(solids: Solids) -> Iterator[Pair]:
    if solids.surface is None:
        return
    data = mujoco.MjData(solids.model)
    mujoco.mj_kinematics(solids.model, data)
    hinges = solids.model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE
    turntables = hinges & np.isclose(np.abs(data.xaxis[:, 2]), 1)
    # A link that only turns about the vertical may be sunk in a table that has no edge.
    turntables &= not solids.surface_has_edge
    for solid in solids.robot:
        if solids.is_hand(solid):
            yield solid, solids.surface, HAND_ON_SURFACE
        elif (solids.moved_by[solid] & ~turntables).any():
            yield solid, solids.surface, ARM_OVER_SURFACE


def _keep_out(solids: Solids) -> Iterator[Pair]:
    for box in solids.boxes:
        for solid in solids.robot:
            if solids.moved_by[solid].any():
                yield solid, box, AROUND_BOXES


# By the name under which a trial counts the steps that each has changed.
CONSTRAINTS: dict[str, Callable[[Solids], Iterator[Pair]]] = {
    'body': _body,
    'surface': _surface,
    'keep_out': _keep_out,
}
