"""Judges what a simulated robot really touches, from its own geoms and without the guard's."""

from itertools import combinations

import numpy as np

from rc_sim.engine import mujoco
from rc_sim.scene import ROBOT, TIMESTEP, build_spec
from rc_sim.world import World

_STEPS_PER_LOOK = 2


class WatchedWorld(World):
    """Notes each touch of the robot's own body or of a box, and how fast it meets the table.

    The robot passes through itself and the boxes, so those are looked for in a copy of the model.
    """

    def __init__(self, robot, boxes=(), *, cube=True):
        self._with_cube = cube
        super().__init__(robot)
        self._copy, self._boxes = self._copy_with(robot, boxes)
        self._copy_data = mujoco.MjData(self._copy)
        self._exempt = self._exempt_pairs(robot)
        self._home = self.data.qpos.copy()
        self.restart()
        self.look()
        # Some links that are two joints apart are modelled one inside the other.
        self._exempt |= {frozenset(self.model.body(n).id for n in p) for p in self.touched_itself}
        self.forget()

    def restart(self, pose=None, seed=0):
        """Put the robot at rest at this pose, or at home, in the scene of this seed."""
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:] = self._home
        pose = self._joints.read() if pose is None else pose
        self.data.qpos[self._joints._qpos] = self._joints._zero + self._joints._scale * pose
        for follower, leader in zip(self.model.eq_obj1id, self.model.eq_obj2id, strict=True):
            self.data.joint(follower).qpos = self.data.joint(leader).qpos
        self._goal = self._ramp_from = self._setpoint = pose.copy()
        self._reflex = type(self._reflex)(self.rig, self._embodiment)
        self.reset_scene(seed)
        self.forget()

    def forget(self):
        self.touched_itself, self.touched_box = set(), False
        self.table_speeds = []  # m/s of each point on the table, at each step of the physics
        self._owed, self._looks, self._steps = 0.0, 0, 0

    def reset_scene(self, seed):
        super().reset_scene(seed)
        if not self._with_cube:
            self._unplaced = None
            self.data.joint('cube').qpos[:3] = self.model.body('cube').pos
            mujoco.mj_forward(self.model, self.data)

    def advance(self, seconds):
        steps, self._owed = divmod(self._owed + seconds + 1e-9, TIMESTEP)
        for _ in range(int(steps)):
            # A step finds the contacts of the pose before it, which these speeds led to.
            speeds = self.data.qvel.copy()
            self._time_owed = 0.0
            super().advance(TIMESTEP)
            self._watch_table(speeds)
            self._looks += 1
            if self._looks % _STEPS_PER_LOOK == 0:
                self.look()

    def look(self):
        """Note what the robot overlaps now. Returns whether it touches anything, the table too."""
        data = self._copy_data
        data.qpos[:] = self.data.qpos
        mujoco.mj_kinematics(self._copy, data)
        mujoco.mj_collision(self._copy, data)
        touches = False
        for geoms in data.contact.geom.tolist():
            bodies = frozenset(self._copy.geom_bodyid[geoms].tolist())
            if self._boxes.intersection(geoms):
                self.touched_box = touches = True
            elif 0 in bodies:
                touches = True
            elif bodies not in self._exempt:
                self.touched_itself.add(tuple(sorted(self.model.body(b).name for b in bodies)))
                touches = True
        return touches

    def _watch_table(self, speeds):
        for index, body in self._robot_contacts(self._table).items():
            jacobian = np.empty((3, self.model.nv))
            point = self.data.contact[index].pos
            mujoco.mj_jac(self.model, self.data, jacobian, None, point, body)
            self.table_speeds.append(float(np.linalg.norm(jacobian @ speeds)))

    def _copy_with(self, robot, boxes):
        self._embodiment = robot
        spec = build_spec(self.rig)
        # The G1's own base frame is its pelvis.
        origin = np.array([0, 0, -robot.shape.surface.height]) if robot.shape else np.zeros(3)
        for geom in spec.geoms:
            own = geom.contype == ROBOT
            geom.contype = ROBOT if own else 0
            geom.conaffinity = ROBOT if own or geom.name == 'table' else 0
        added = [
            spec.worldbody.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX,
                pos=origin + np.add(box.lower, box.upper) / 2,
                size=np.subtract(box.upper, box.lower) / 2,
                contype=0,
                conaffinity=ROBOT,
            )
            for box in boxes
        ]
        return spec.compile(), {geom.id for geom in added}

    def _exempt_pairs(self, robot):
        """Links that share a joint, and the parts of one hand."""
        model = self.model
        arm = {model.joint(j.name).bodyid[0] for j in robot.joints if j.kind == 'arm'}

        def link(body):
            while body and body not in arm:
                body = model.body_parentid[body]
            return int(body)

        return {
            frozenset((a, b))
            for a, b in combinations(range(1, model.nbody), 2)
            if link(a) == link(b) != 0 or model.body_parentid[b] == a
        }
