import os
import queue
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pytest

from rc_core.backend import SIM_BACKEND, Connection, Simulation, find_backend
from rc_core.embodiment import shipped_embodiments
from rc_core.errors import UserError
from rc_sim.backend import MAX_CATCH_UP, SimBackend

STREAM = """
from rc_core.backend import Connection, find_backend
from rc_core.embodiment import load_embodiment
find_backend('sim')(Connection(load_embodiment('so101'))).stream_cameras(len)
"""


def test_physics_follows_the_clock_and_skips_most_of_a_stall(robot):
    turned = []
    for wait in (0, MAX_CATCH_UP / 2, MAX_CATCH_UP, 3600):
        backend = SimBackend(Connection(robot), clock=iter([0, 0, wait]).__next__)
        backend.command(robot.vector('home') + np.eye(6)[0] * 1.9)
        turned.append(backend.read().positions[0])
    assert 0 == turned[0] < turned[1] < turned[2] == turned[3] < 1


@pytest.mark.parametrize('robot', SimBackend.embodiments, indirect=True)
def test_cameras_show_the_new_scene_and_stop_on_close(robot):
    frames, view = queue.SimpleQueue(), robot.cameras[0]
    with closing(find_backend(SIM_BACKEND)(Connection(robot))) as backend:
        assert isinstance(backend, Simulation)
        backend.stream_cameras(frames.put)
        first = frames.get(timeout=30)
        shapes = {name: frame.shape for name, frame in first.items()}
        assert shapes == dict.fromkeys(robot.cameras, (240, 320, 3))

        def change():
            return abs(frames.get(timeout=30)[view].astype(int) - first[view]).max()

        assert change() > 0  # a still scene is no frozen camera
        backend.reset_scene(1)
        assert any(change() > 100 for _ in range(100))
    assert 'cameras' not in [thread.name for thread in threading.enumerate()]


def test_it_names_the_robots_that_it_simulates_and_refuses_others(robot):
    assert sorted(SimBackend.embodiments) == shipped_embodiments()
    with pytest.raises(UserError, match=r"simulated robot 'ur5'.*droid"):
        SimBackend(Connection(robot.model_copy(update={'name': 'ur5'})))


def test_a_stuck_camera_thread_does_not_hold_up_the_arm(robot):
    stuck, release = threading.Event(), threading.Event()
    with closing(
        SimBackend(Connection(robot), clock=iter(np.arange(0, 9, 0.1)).__next__)
    ) as backend:
        backend.stream_cameras(lambda _: (stuck.set(), release.wait(30)))
        assert stuck.wait(30)
        backend.command(robot.vector('home') + 0.05)
        assert backend.read().positions == pytest.approx(robot.vector('home') + 0.05, abs=0.01)
        release.set()


@pytest.mark.parametrize(
    'setting', [{'__EGL_VENDOR_LIBRARY_FILENAMES': '/nonexistent'}, {'MUJOCO_GL': 'crayons'}]
)
def test_without_a_renderer_the_error_names_mesa(setting):
    environment = {**os.environ, 'MUJOCO_GL': 'egl', **setting}
    result = subprocess.run(
        [sys.executable, '-c', STREAM], env=environment, capture_output=True, text=True, timeout=60
    )
    assert 'UserError: the simulator cannot render' in result.stderr
    assert 'libegl-mesa0' in result.stderr


def test_a_process_that_never_closed_its_backend_exits_cleanly():
    assert subprocess.run([sys.executable, '-c', STREAM], timeout=60).returncode == 0
