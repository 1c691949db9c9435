"""Puts the solids of a robot and of its workspace into one MuJoCo model."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.workspace import Box, Surface, Workspace
from rc_guard.engine import mujoco
from rc_guard.shape import JointMap, load_spec, mount_arms

# The surface's solid lies this far below it, since distances are surer than depths of overlap.
SURFACE_INSET = 0.01
_FAR = 10.0


class Solids:
    """Holds the solids, numbered as the model's geoms. `robot` lists the robot's own."""

    def __init__(self, robot: Embodiment, workspace: Workspace) -> None:
        spec = load_spec(robot)
        if workspace.mounts:
            mount_arms(spec, robot, workspace.mounts)
        surface = workspace.surface and _add_box(spec, *_surface_corners(workspace.surface))
        boxes = {name: _add_box(spec, *_corners(box)) for name, box in workspace.keep_out.items()}
        self.model = model = spec.compile()
        self.joint_map = JointMap(model, robot)
        self.surface: int | None = surface.id if surface else None
        self.surface_has_edge = bool(workspace.surface and workspace.surface.edge is not None)
        self.boxes: dict[int, str] = {geom.id: name for name, geom in boxes.items()}
        self.robot = [g for g in range(model.ngeom) if g != self.surface and g not in self.boxes]

        # Which of the model's joints, and then which of the embodiment's, move each solid.
        self.moved_by = np.array([self._joints_above(body) for body in model.geom_bodyid])
        driven_by = self.moved_by @ np.abs(self.joint_map.matrix.T) > 0
        self.arm_joints: NDArray[np.bool_] = driven_by & robot.mask('arm')
        if workspace.mounts:
            self._check_arms_apart(robot.vector('home'))

    def name(self, solid: int) -> str:
        if solid == self.surface:
            return 'the surface'
        if solid in self.boxes:
            return f'the keep-out box {self.boxes[solid]}'
        body = self.model.geom_bodyid[solid]
        return f'the {self.model.body(body).name.replace("_", " ")}' if body else 'the base'

    def is_hand(self, solid: int) -> bool:
        """Whether it lies beyond the last joint of an arm."""
        own = self.arm_joints[solid]
        further = self.arm_joints[:, own].all(axis=1) & self.arm_joints[:, ~own].any(axis=1)
        return bool(own.any() and not further.any())

    def _check_arms_apart(self, home: Vector) -> None:
        """Refuse arms that overlap at home, which the guard would take to be built that way."""
        model, data = self.model, mujoco.MjData(self.model)
        data.qpos[:] = self.joint_map(home)
        mujoco.mj_kinematics(model, data)
        base = model.body_rootid[model.geom_bodyid]
        for first, second in combinations(self.robot, 2):
            if base[first] == base[second]:
                continue
            if mujoco.mj_geomDistance(model, data, first, second, _FAR, None) <= 0:
                raise UserError(
                    f'mounts: in the home pose, {self.name(first)} overlaps {self.name(second)}: '
                    'measure the position of each base again, in metres, and its yaw, in radians'
                )

    def _joints_above(self, body: int) -> NDArray[np.bool_]:
        chain = []
        while body:
            chain.append(body)
            body = self.model.body_parentid[body]
        return np.isin(self.model.jnt_bodyid, chain)


def _corners(box: Box) -> tuple[Vector, Vector]:
    return np.array(box.lower), np.array(box.upper)


def _surface_corners(surface: Surface) -> tuple[Vector, Vector]:
    edge = -_FAR if surface.edge is None else surface.edge + SURFACE_INSET
    return np.array([edge, -_FAR, -_FAR]), np.array([_FAR, _FAR, surface.height - SURFACE_INSET])


def _add_box(spec: mujoco.MjSpec, lower: Vector, upper: Vector) -> mujoco.MjsGeom:
    return spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX, pos=(lower + upper) / 2, size=(upper - lower) / 2
    )
