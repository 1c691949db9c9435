"""Tells mink's solver how far one arm's joints may move in an iteration."""

import numpy as np

from rc_core.embodiment import Vector
from rc_guard.kinematics.library import mink

LEVER = 0.2  # m that count as much as a radian
# The hand must move this many metres for each radian of its joints, in every direction that it can
# move in. An elbow or a wrist can flip only through a singularity, where that figure is zero.
LEAST_MOBILITY = 0.008
_WEIGHTS = np.array([1, 1, 1, LEVER, LEVER, LEVER])[:, None]
_LONGEST_MOVE = 0.15  # rad, over which the arm is nearly linear
# Only so near to a singularity can one iteration reach it.
_NEAR = 6 * LEAST_MOBILITY
_SINGULAR = 1e-4
# The angles between which poses keep each elbow: one end is just short of straight. Past straight,
# an arm would be stuck bent backward. A spare joint or the guard can take it there.
ELBOW_RANGES = {
    'so101': {'elbow_flex': (-1.15, np.inf)},
    'droid': {'joint4': (-np.inf, -0.53)},
    'yam': {'left_joint3': (-np.inf, 2.65), 'right_joint3': (-np.inf, 2.65)},
    'g1': {'left_elbow': (-np.inf, 1.35), 'right_elbow': (-np.inf, 1.35)},
}


class ArmLimit(mink.Limit):
    """Keeps the joints between `lower` and `upper`, and the arm away from singularities."""

    def __init__(self, site: str, dofs: list[int], size: int) -> None:
        """`dofs` are the arm's, from its base outward, among the model's `size`."""
        self._site, self._dofs = site, dofs
        self._own = np.eye(size)[dofs]
        self._both_ways = np.vstack([self._own, -self._own])
        self.lower, self.upper = np.full(len(dofs), -np.inf), np.full(len(dofs), np.inf)

    def jacobian(self, configuration: mink.Configuration) -> Vector:
        return np.asarray(configuration.get_frame_jacobian(self._site, 'site')[:, self._dofs])

    def compute_qp_inequalities(
        self, configuration: mink.Configuration, dt: float
    ) -> mink.Constraint:
        angles = configuration.data.qpos[self._dofs]
        room = np.concatenate([self.upper - angles, angles - self.lower]).clip(0, _LONGEST_MOVE)
        jacobian = self.jacobian(configuration)
        left, values, right = np.linalg.svd(_WEIGHTS * jacobian, full_matrices=False)
        rows, bounds = [self._both_ways], [room]
        for index in np.flatnonzero(values < _NEAR):
            slope = _slope(jacobian, _WEIGHTS[:, 0] * left[:, index], right[index])
            # Half of what is spare, since the slope holds only nearby.
            spare = max(values[index] - LEAST_MOBILITY, 0) / 2
            # Scaled up, since the solver's tolerances suit numbers near one.
            rows.append(-slope @ self._own / LEAST_MOBILITY)
            bounds.append([spare / LEAST_MOBILITY])
        return mink.Constraint(np.vstack(rows), np.concatenate(bounds))


def mobility(jacobian: Vector) -> float:
    return float(np.linalg.svd(_WEIGHTS * jacobian, compute_uv=False)[-1])


def stays_clear(before: Vector, after: Vector) -> bool:
    """Check a move by its two Jacobians, since the solver's limit is only linear.

    Past a singularity the hand would move the other way, which turns the determinant's sign.
    """
    if (now := mobility(after)) > _NEAR:
        return True
    was, first, second = mobility(before), _WEIGHTS * before, _WEIGHTS * after
    if was < _SINGULAR:
        return True  # either side will do
    product = first @ second.T if before.shape[1] > 6 else first.T @ second
    return bool(now >= min(was, LEAST_MOBILITY / 2) and np.linalg.det(product) > 0)


def _slope(jacobian: Vector, left: Vector, right: Vector) -> Vector:
    """Give the derivative of left @ jacobian @ right by each joint.

    In the hand's frame a column changes only with the joints beyond it, by their Lie bracket.
    """
    shifts, turns = jacobian[:3].T, jacobian[3:].T
    shift, turn = np.hsplit(np.cumsum(jacobian.T * right[:, None], axis=0), 2)
    linear = np.cross(turn, shifts) + np.cross(shift, turns)
    return np.asarray(linear @ left[:3] + np.cross(turn, turns) @ left[3:])
