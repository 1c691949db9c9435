"""Measures how a shape's convex solids enclose another model's geoms."""

import numpy as np
from scipy.spatial import ConvexHull

from rc_core.embodiment import Vector
from rc_guard.engine import mujoco

_KIND = mujoco.mjtGeom
_CLOSE_ENOUGH = 1e-4  # m by which a triangle's margin may be understated
_BATCH = 5000  # triangles


def directions(count: int) -> Vector:
    """Unit vectors, spread evenly."""
    height = 1 - (2 * np.arange(count) + 1) / count
    ring = np.sqrt(1 - height**2) * np.exp(1j * np.pi * (3 - 5**0.5) * np.arange(count))
    return np.column_stack([ring.real, ring.imag, height])


def triangles(model: mujoco.MjModel, geom: int) -> Vector:
    """A geom's surface in its own frame. A round one's is right to 0.2% of its radius."""
    size, turn = model.geom_size[geom], np.linspace(0, 2 * np.pi, 64, endpoint=False)
    rim = size[0] * np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
    ends = np.array([[[0, 0, -size[1]]], [[0, 0, size[1]]]])
    match _KIND(model.geom_type[geom]):
        case _KIND.mjGEOM_MESH:
            mesh = model.mesh(model.geom_dataid[geom])
            faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
            return model.mesh_vert[mesh.vertadr[0] + faces].astype(np.float64)
        case _KIND.mjGEOM_BOX:
            points = size * (2 * np.array(list(np.ndindex(2, 2, 2))) - 1)
        case _KIND.mjGEOM_CYLINDER:
            points = (rim + ends).reshape(-1, 3)
        case _KIND.mjGEOM_CAPSULE | _KIND.mjGEOM_SPHERE:
            points = (np.vstack([rim, size[0] * directions(2000)]) + ends).reshape(-1, 3)
        case other:
            raise ValueError(f'cannot measure a {other.name}')
    return points[ConvexHull(points).simplices]


def to_world(data: mujoco.MjData, geom: int, points: Vector) -> Vector:
    return points @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]


def from_world(data: mujoco.MjData, geom: int, points: Vector) -> Vector:
    return (points - data.geom_xpos[geom]) @ data.geom_xmat[geom].reshape(3, 3)


def corners(points: Vector) -> Vector:
    """The points that span the convex hull."""
    points = points.reshape(-1, 3)
    return points[ConvexHull(points, qhull_options='QJ').vertices] if len(points) > 9 else points


def halve(surface: Vector) -> Vector:
    """Cuts each triangle in two, across its longest side."""
    longest = side_lengths(surface).argmax(axis=1)
    a, b, c = (surface[np.arange(len(surface)), (longest + n) % 3] for n in range(3))
    return np.vstack([np.stack([a, (a + b) / 2, c], 1), np.stack([(a + b) / 2, b, c], 1)])


def side_lengths(surface: Vector) -> Vector:
    return np.linalg.norm(np.roll(surface, -1, axis=1) - surface, axis=2)


class Solid:
    """One of a shape's convex solids, in its geom's frame."""

    def __init__(self, model: mujoco.MjModel, geom: int) -> None:
        self.geom = geom
        self.corners = corners(triangles(model, geom))
        self._planes = ConvexHull(self.corners).equations

    def depths(self, data: mujoco.MjData, points: Vector) -> Vector:
        """How far inside it each of these points of the world is. Outside is negative."""
        heights = from_world(data, self.geom, points) @ self._planes[:, :3].T + self._planes[:, 3]
        return -heights.max(axis=-1)


def share_out(surface: Vector, solids: list[Solid], data: mujoco.MjData) -> list[Vector]:
    """Gives each solid the corners of the triangles that lie deepest in it.

    A triangle that spans two solids is halved until each piece lies in one. The solids are convex,
    so they hold the whole surface in any pose in which each holds its corners.
    """
    if len(solids) == 1:
        return [corners(surface)]
    shares = [[] for _ in solids]
    waiting = [surface[start : start + _BATCH] for start in range(0, len(surface), _BATCH)]
    while waiting:
        batch = waiting.pop()
        depths = np.array([solid.depths(data, batch) for solid in solids])
        whole, by_corner = depths.min(axis=2), depths.max(axis=0).min(axis=1)
        settled = (whole.max(axis=0) > by_corner - _CLOSE_ENOUGH) | (by_corner < 0)
        # A piece that is deep inside needs no more halving to show it.
        settled |= whole.max(axis=0) > 5 * _CLOSE_ENOUGH
        # A corner that is outside goes to its nearest solid, to show how far out it is.
        owners = np.where(
            by_corner[:, None] < 0, depths.argmax(axis=0), whole.argmax(axis=0)[:, None]
        )
        for index, share in enumerate(shares):
            share.append(batch[settled][owners[settled] == index])
        if not settled.all():
            waiting.append(halve(batch[~settled]))
    return [corners(np.vstack(share)) for share in shares]
