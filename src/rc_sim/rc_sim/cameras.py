"""Renders pictures of the simulated world."""

from collections.abc import Sequence

import numpy as np

from rc_core.backend import Frame
from rc_sim.engine import mujoco, rendering_error
from rc_sim.rig import IMAGE_HEIGHT, IMAGE_WIDTH
from rc_sim.world import Snapshot


class Cameras:
    """Renders the named cameras. It belongs to the thread that made it, like its OpenGL context."""

    def __init__(self, model: mujoco.MjModel, names: Sequence[str]) -> None:
        self._model = model
        self._data = mujoco.MjData(model)
        self._names = names
        try:
            self._renderer = mujoco.Renderer(model, IMAGE_HEIGHT, IMAGE_WIDTH, max_geom=500)
            # Mesa compiles its shaders for the first picture, which would make that one stale.
            self.render(Snapshot(self._data.qpos, self._data.mocap_pos))
        except Exception as error:  # each OpenGL loader has errors of its own
            raise rendering_error(error) from error

    def render(self, snapshot: Snapshot) -> dict[str, Frame]:
        self._data.qpos = snapshot.qpos
        self._data.mocap_pos = snapshot.mocap_pos
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        frames = {}
        for name in self._names:
            self._renderer.update_scene(self._data, name)
            frames[name] = self._renderer.render()
        return frames

    def close(self) -> None:
        self._renderer.close()


class SensorNoise:
    """Flips lowest bits, since the safety monitor takes a repeated picture for a frozen camera."""

    def __init__(self) -> None:
        # A window that slides over one long draw costs far less than a new draw for each frame.
        size = 2 * IMAGE_HEIGHT * IMAGE_WIDTH * 3
        self._bits = np.random.default_rng(0).integers(0, 2, size, dtype=np.uint8)
        self._start = 0

    def add(self, frame: Frame) -> Frame:
        self._start = (self._start + 1009) % frame.size
        return frame ^ self._bits[self._start :][: frame.size].reshape(frame.shape)
