"""Simulates the robot and its table. Time passes only when it is told to."""

from dataclasses import dataclass

import numpy as np

from rc_core.backend import Reading, RobotError
from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_sim.engine import mujoco
from rc_sim.impedance import Impedance
from rc_sim.joints import Joints
from rc_sim.reflex import Reflex, TableContact
from rc_sim.rigs import find_rig
from rc_sim.scene import ROBOT, TIMESTEP, build_spec
from rc_sim.task import CubeState, Layout, Progress, draw_layout

_STEPS_PER_CHECK = 2


@dataclass(frozen=True)
class Snapshot:
    """Holds all that a picture depends on, and is safe to hand to another thread."""

    qpos: Vector
    mocap_pos: Vector


class World:
    """Runs the physics. It starts at home and holding, with the scene of seed 0."""

    def __init__(self, embodiment: Embodiment) -> None:
        self.rig = find_rig(embodiment)
        self.model = model = build_spec(self.rig, embodiment.cameras).compile()
        self.data = mujoco.MjData(model)
        _check_names(model, embodiment)

        self._joints = Joints(model, self.data, embodiment)
        self._impedance = Impedance(model, self.data) if self.rig.impedance else None
        self._grippers = embodiment.mask('gripper')
        self._table = model.geom('table').id
        self._cube = model.geom('cube').id
        self._robot = set(np.flatnonzero(model.geom_contype == ROBOT).tolist())
        self._fingers = {model.body(name).id for name in self.rig.fingers}

        self._period = 1 / embodiment.control_rate
        self._goal = self._ramp_from = self._setpoint = embodiment.vector('home')
        self._ramp = 1.0
        self._time_owed = 0.0
        self._steps = 0
        self._reflex = Reflex(self.rig, embodiment)
        self.reset_scene(0)

    def read(self) -> Reading:
        positions = self._joints.read()
        # MuJoCo's joint stops are soft, and a gripper's scale ends at them.
        positions[self._grippers] = positions[self._grippers].clip(0, 1)
        return Reading(positions, self._reflex.take_report(), goal=self._goal)

    def command(self, positions: Vector) -> None:
        """Move the servos' setpoints there evenly, over one control period."""
        goal = np.array(positions, dtype=np.float64)
        if goal.shape != self._goal.shape or not np.isfinite(goal).all():
            raise RobotError(f'a command must be {len(self._goal)} finite positions, not {goal}')
        self._reflex.commanded(self._goal, goal)
        self._ramp_from, self._goal, self._ramp = self._setpoint, goal, 0.0

    def advance(self, seconds: float) -> None:
        steps, self._time_owed = divmod(self._time_owed + seconds, TIMESTEP)
        for _ in range(int(steps)):
            self._ramp = min(1.0, self._ramp + TIMESTEP / self._period)
            self._setpoint = self._ramp_from + self._ramp * (self._goal - self._ramp_from)
            self._joints.aim(self._setpoint)
            if self._impedance:
                self._impedance.adjust_servos()
            mujoco.mj_step(self.model, self.data)
            self._steps += 1
            if self._steps % _STEPS_PER_CHECK == 0:
                self._check()

    def reset_scene(self, seed: int) -> None:
        """If the arm is in the cube's place, the cube waits aside until the arm has left it.

        A robot that has walked is put back at the table.
        """
        self._joints.return_base()
        layout = draw_layout(self.rig, seed)
        self.data.mocap_pos[0] = (*layout.target, 0)
        self._progress = Progress()
        self._unplaced: Layout | None = layout
        self._place_cube(layout)

    def conditions_met(self) -> tuple[bool, ...]:
        return self._progress.met

    def snapshot(self) -> Snapshot:
        return Snapshot(self.data.qpos.copy(), self.data.mocap_pos.copy())

    def _place_cube(self, layout: Layout) -> None:
        cube = self.data.joint('cube')
        turn = layout.cube_yaw / 2
        cube.qpos = (*layout.cube, self.rig.cube_side / 2, np.cos(turn), 0, 0, np.sin(turn))
        cube.qvel = 0
        mujoco.mj_forward(self.model, self.data)
        if self._robot_contacts(self._cube):
            cube.qpos[:3] = self.model.body('cube').pos
            mujoco.mj_forward(self.model, self.data)
        else:
            self._unplaced = None

    def _check(self) -> None:
        lead = self._goal - self._joints.read()
        self._reflex.sense(self._table_contact(), lead, _STEPS_PER_CHECK * TIMESTEP)
        if self._unplaced:
            self._place_cube(self._unplaced)
        else:
            self._progress.update(self._cube_state())

    def _robot_contacts(self, geom: int) -> dict[int, int]:
        """The robot's bodies that touch the table or the cube, by the index of the contact."""
        bodies = {}
        for index, (first, second) in enumerate(self.data.contact.geom.tolist()):
            other = second if first == geom else first
            if geom in (first, second) and other in self._robot:
                bodies[index] = int(self.model.geom_bodyid[other])
        return bodies

    def _table_contact(self) -> TableContact | None:
        total, rise = 0.0, np.zeros(self.model.nv)
        for index, body in self._robot_contacts(self._table).items():
            wrench, jacobian = np.empty(6), np.empty((3, self.model.nv))
            mujoco.mj_contactForce(self.model, self.data, index, wrench)
            contact = self.data.contact[index]
            mujoco.mj_jac(self.model, self.data, jacobian, None, contact.pos, body)
            outward = contact.frame[:3] * (1 if contact.geom[0] == self._table else -1)
            total += wrench[0]
            rise += wrench[0] * outward @ jacobian
        return TableContact(total, self._joints.per_joint(rise / total)) if total > 0 else None

    def _cube_state(self) -> CubeState:
        centre = self.data.geom_xpos[self._cube]
        velocity = self.data.joint('cube').qvel
        side = self.rig.cube_side
        touching = set(self._robot_contacts(self._cube).values())
        off_target = np.hypot(*(centre - self.data.mocap_pos[0])[:2])
        centre_over_lowest_corner = abs(self.data.geom_xmat[self._cube, 6:]).sum() * side / 2
        return CubeState(
            clearance=float(centre[2] - centre_over_lowest_corner),
            speed=float(np.linalg.norm(velocity[:3]) + np.linalg.norm(velocity[3:]) * side),
            over_target=bool(off_target < self.rig.target_radius and centre[2] > 0),
            touches_finger=bool(touching & self._fingers),
            touches_robot=bool(touching),
        )


def _check_names(model: mujoco.MjModel, embodiment: Embodiment) -> None:
    servos = [model.actuator(index).name for index in range(model.nu)]
    if sorted(servos) != sorted(embodiment.joint_names):
        raise UserError(f'the simulated {embodiment.name} has the joints {", ".join(servos)}')
