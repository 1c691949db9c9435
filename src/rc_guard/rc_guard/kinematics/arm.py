"""Solves the inverse kinematics of one arm with mink, always from where the arm is."""

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.poses import (
    Hand,
    capped,
    from_rotation_vector,
    make_pose,
    step_between,
    stepped,
    to_rotation_vector,
)
from rc_guard.kinematics.library import mink, mujoco
from rc_guard.kinematics.limits import (
    ELBOW_RANGES,
    LEAST_MOBILITY,
    LEVER,
    ArmLimit,
    mobility,
    stays_clear,
)

# A hand that ends further than this from its pose has not reached it.
REACH_TOLERANCE = 0.005  # m
TURN_TOLERANCE = 0.05  # rad
# One row takes a hand no further than this, so that it goes straight toward a distant pose.
_LONGEST_SHIFT = 0.1  # m
_LONGEST_TURN = 0.5  # rad
# With fewer than six joints, position comes first: a radian counts as so few metres.
_SHORT_LEVER = 0.01
_ITERATIONS = 10
_HALVINGS = 3
_CLOSE_ENOUGH = 1e-4  # m, or rad times LEVER
_LEAST_MOVE = 1e-4  # rad
_LEAST_GAIN = 0.03  # levers by which a hand must come nearer, for each radian that its joints move
# For each metre that the hand moves, a spare joint goes this share of its way home.
_HOMING = 1.0
_LONGEST_SWING = 0.03  # rad in one row


class Arm:
    """Moves one hand's joints within a configuration of the whole robot."""

    def __init__(self, configuration: mink.Configuration, robot: Embodiment, hand: Hand) -> None:
        model = configuration.model
        self._configuration, self._site = configuration, hand.name
        names = sorted(hand.joints, key=lambda name: model.joint(name).id)
        self.joints = [robot.joint_names.index(name) for name in names]
        self._dofs = [model.joint(name).id for name in names]
        lower, upper, self._home, self._max_lead = (
            robot.vector(field)[self.joints] for field in ('lower', 'upper', 'home', 'max_lead')
        )
        elbows = ELBOW_RANGES.get(robot.name, {})
        ranges = np.transpose([elbows.get(name, (-np.inf, np.inf)) for name in names])
        self._range = ranges.clip(lower, upper)
        self._is_elbow = np.isin(names, list(elbows))
        self._limit = ArmLimit(hand.name, self._dofs, model.nv)
        lever = LEVER if len(names) >= 6 else _SHORT_LEVER
        self._task = mink.FrameTask(hand.name, 'site', 1.0, lever, lm_damping=0.5)
        others = [dof for dof in range(model.nv) if dof not in self._dofs]
        self._frozen = [mink.DofFreezingTask(model, others)] if others else []

    @property
    def angles(self) -> Vector:
        return np.asarray(self._configuration.data.qpos[self._dofs])

    def pose(self) -> Vector:
        site, turn = self._configuration.data.site(self._site), np.empty(4)
        mujoco.mju_mat2Quat(turn, site.xmat)
        return np.concatenate([site.xpos, turn[[1, 2, 3, 0]] * np.copysign(1, turn[0])])

    def reach(self, target: Vector) -> bool:
        """Go as near to a pose as one row may. Returns whether nothing stood in the way."""
        pose = self.pose()
        step = step_between(pose, target)
        shift = capped(step[:3], _LONGEST_SHIFT)
        turn = capped(to_rotation_vector(step[3:]), _LONGEST_TURN)
        aim = stepped(pose, make_pose(shift, from_rotation_vector(turn)))
        self._task.set_target(mink.SE3(aim[[6, 3, 4, 5, 0, 1, 2]]))
        self._limit_row()
        self._converge()
        missed = self._task.compute_error(self._configuration)
        reached = bool(
            np.linalg.norm(missed[:3]) <= REACH_TOLERANCE
            and np.linalg.norm(missed[3:]) <= TURN_TOLERANCE
        )
        if reached and len(self._dofs) > 6:
            self._ease_home(_HOMING * float(np.linalg.norm(shift) + LEVER * np.linalg.norm(turn)))
        return reached

    def damped(self, step: Vector, damping: float) -> Vector:
        """Give the part of a step that one pass of damped least squares achieves from here."""
        model, data = self._configuration.model, self._configuration.data
        jacobian = np.empty((6, model.nv))
        mujoco.mj_jacSite(model, data, jacobian[:3], jacobian[3:], model.site(self._site).id)
        gram = jacobian[:, self._dofs] @ jacobian[:, self._dofs].T
        asked = np.append(step[:3], to_rotation_vector(step[3:]))
        achieved = np.asarray(gram @ np.linalg.solve(gram + damping * np.eye(6), asked), np.float64)
        return make_pose(achieved[:3], from_rotation_vector(achieved[3:]))

    def _limit_row(self) -> None:
        """Set how far each joint may go in one row, and bend an elbow that is too straight."""
        start, (lower, upper) = self.angles, self._range
        back = (start.clip(lower, upper) - start).clip(-_LONGEST_SWING, _LONGEST_SWING)
        bent = start + back * self._is_elbow
        # A joint that is found outside its limits may come back, and go no further out.
        self._limit.lower = np.maximum(np.minimum(lower, bent), start - self._max_lead)
        self._limit.upper = np.minimum(np.maximum(upper, bent), start + self._max_lead)
        if back.any():
            self._place(bent)

    def _converge(self) -> None:
        """Take only moves that bring the hand clearly nearer, so that a stretched arm rests."""
        error, least_gain = self._error(), _LEAST_GAIN * self._task.cost[3]
        for _ in range(_ITERATIONS):
            if error < _CLOSE_ENOUGH * self._task.cost[3] / LEVER:
                return
            start, move = self.angles, self._next_move()
            if np.abs(move).max() < _LEAST_MOVE:
                return
            before = self._jacobian()
            for _ in range(_HALVINGS):
                self._place(start + move)
                new = self._error()
                nearer = new < error - least_gain * np.linalg.norm(move)
                if nearer and stays_clear(before, self._jacobian()):
                    break
                move /= 2
            else:
                self._place(start)
                return
            error = new

    def _next_move(self) -> Vector:
        try:
            move = mink.solve_ik(
                self._configuration,
                [self._task],
                dt=1.0,
                solver='daqp',
                damping=1e-6,
                limits=[self._limit],
                constraints=self._frozen,
            )
        except mink.NoSolutionFound:
            return np.zeros(len(self._dofs))
        return np.asarray(move[self._dofs])

    def _ease_home(self, share: float) -> None:
        """Swing the elbow toward home about a hand that stays, or it would wander over time."""
        jacobian = self._jacobian()
        if mobility(jacobian) < 2 * LEAST_MOBILITY:
            return
        spare = np.linalg.svd(jacobian)[2][6:]
        swing = share * spare.T @ spare @ (self._home - self.angles)
        self._place(self.angles + capped(swing, _LONGEST_SWING))
        self._converge()

    def _jacobian(self) -> Vector:
        return self._limit.jacobian(self._configuration)

    def _error(self) -> float:
        return float(
            np.linalg.norm(self._task.cost * self._task.compute_error(self._configuration))
        )

    def _place(self, angles: Vector) -> None:
        self._configuration.data.qpos[self._dofs] = angles.clip(
            self._limit.lower, self._limit.upper
        )
        self._configuration.update()
