"""Holds MuJoCo's distances, and our bounds and derivatives of them, against other methods."""

import numpy as np
import pytest
from scipy.optimize import minimize

from rc_core.embodiment import load_embodiment, shipped_embodiments
from rc_core.workspace import Box, Workspace
from rc_guard.guard import Guard
from rc_guard.outlines import outlines
from rc_guard.projection import project

pytestmark = pytest.mark.quick

POST = Box(lower=(0.2, 0.1, 0.0), upper=(0.24, 0.14, 0.4))


@pytest.fixture(params=shipped_embodiments(), scope='module')
def guard(request):
    robot = load_embodiment(request.param)
    return Guard(robot, Workspace(surface=robot.shape.surface, keep_out={'post': POST}))


def poses(guard, count):
    lower, upper = guard.robot.vector('lower'), guard.robot.vector('upper')
    return np.random.default_rng(0).uniform(lower, upper, (count, len(lower)))


def every_gap(guard, sweep, pose=0):
    pairs = np.arange(len(guard.pairs))
    return sweep.gaps(np.full_like(pairs, pose), pairs)


def test_a_plane_along_each_gaps_normal_really_parts_its_solids_by_that_distance(guard):
    solids, pairs = guard.solids, guard.pairs
    for pose in poses(guard, 20):
        gaps = every_gap(guard, guard.sweep(pose))
        gaps = gaps[(gaps.distance > 1e-4) & (gaps.distance < 0.1)]
        points = outlines(solids.model, solids.joint_map(pose))
        for pair, distance, normal in zip(gaps.pair, gaps.distance, gaps.normal, strict=True):
            first, second = points[pairs.first[pair]], points[pairs.second[pair]]
            parted = (
                (first @ normal).min()
                - (second @ normal).max()
                - pairs.inset[pair] * np.abs(normal).sum()
            )
            assert parted == pytest.approx(distance, abs=5e-4)


def test_the_quick_bounds_hold(guard):
    for pose in poses(guard, 20):
        sweep = guard.sweep(np.array([pose, 0.95 * pose]))
        gaps = every_gap(guard, sweep, 1)
        apart = gaps.distance > 0
        assert (sweep.least_distances()[1] <= np.maximum(gaps.distance, 0) + 1e-6).all()
        travel = np.linalg.norm(sweep.travel(gaps), axis=1)
        assert (travel <= sweep.most_travel()[0] + 1e-6)[apart].all()


def test_the_jacobians_predict_a_small_move(guard):
    pose, other = poses(guard, 2)
    move = 1e-5 * (other - pose)
    sweep = guard.sweep(np.array([pose - move, pose]))
    gaps = every_gap(guard, sweep, 1)
    assert sweep.jacobians(gaps)[0] @ move == pytest.approx(sweep.travel(gaps), abs=1e-8)


@pytest.mark.parametrize('seed', range(10))
def test_a_projection_agrees_with_a_general_solver(seed):
    random = np.random.default_rng(seed)
    root = random.normal(size=(5, 5))
    metric = 0.02 * root @ root.T + 0.01 * np.eye(5)
    point, rows = random.normal(0, 0.05, 5), random.normal(size=(4, 5))
    least, bound = -random.uniform(0, 0.01, 4), np.full(5, 0.03)
    exact = minimize(
        lambda x: 1e4 * (x - point) @ metric @ (x - point),
        np.zeros(5),
        bounds=list(zip(-bound, bound, strict=True)),
        constraints={'type': 'ineq', 'fun': lambda x: rows @ x - least},
    )
    assert project(point, metric, rows, least, (-bound, bound)) == pytest.approx(exact.x, abs=5e-4)
