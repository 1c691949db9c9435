"""Gives a robot's solids as points in its base frame, to measure or draw them."""

import itertools

import numpy as np

from rc_core.embodiment import Vector
from rc_guard.engine import mujoco

_CUBE = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_TURN = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN), np.zeros_like(_TURN)])
_UP = np.array([0.0, 0.0, 1.0])
_BALL = np.vstack([_CIRCLE * np.sin(angle) + _UP * np.cos(angle) for angle in _TURN[:25]])


def outlines(model: mujoco.MjModel, positions: Vector) -> list[Vector]:
    """For each geom at these joint positions, give the points whose convex hull it is."""
    data = mujoco.MjData(model)
    data.qpos[:] = positions
    mujoco.mj_kinematics(model, data)
    return [
        _own_points(model, solid) @ data.geom_xmat[solid].reshape(3, 3).T + data.geom_xpos[solid]
        for solid in range(model.ngeom)
    ]


def _own_points(model: mujoco.MjModel, solid: int) -> Vector:
    size, kinds = model.geom_size[solid], mujoco.mjtGeom
    points: Vector
    match kinds(model.geom_type[solid]):
        case kinds.mjGEOM_MESH:
            mesh = model.geom_dataid[solid]
            first, count = model.mesh_vertadr[mesh], model.mesh_vertnum[mesh]
            points = model.mesh_vert[first : first + count]
        case kinds.mjGEOM_BOX:
            points = _CUBE * size
        case kinds.mjGEOM_SPHERE:
            points = _BALL * size[0]
        case kinds.mjGEOM_ELLIPSOID:
            points = _BALL * size
        case kinds.mjGEOM_CYLINDER:
            points = np.vstack([_CIRCLE * size[0] + _UP * end for end in (-size[1], size[1])])
        case kinds.mjGEOM_CAPSULE:
            points = np.vstack([_BALL * size[0] + _UP * end for end in (-size[1], size[1])])
        case other:
            raise ValueError(f'{other.name} is not a convex solid')
    return points
