"""Puts the cube on the target, as well as a character allows."""

import math
from collections.abc import Generator

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_policy_sdk import Chunk, Observation
from rc_sim.policies.characters import Character
from rc_sim.policies.motion import Path
from rc_sim.policies.vision import Cube, find_cube, find_target
from rc_sim.rigs import find_rig

# Heights of the grasp, and the first finger's distance from the cube's middle, in cube sides.
_GRASP_HEIGHT = 0.55
_TRAVEL_HEIGHT = 1.9
_OPEN_GAP = 0.87
_CLOSED_GAP = 0.5
# The width between the fingers, in cube sides.
_OPEN = 1.9
_SHUT = 0.2

_FRAME_AGE = 0.2  # s by which a picture may lag the arm

# Yields a chunk and is sent the next observation; returns the last chunk.
Script = Generator[Chunk, Observation, Chunk]


class PickAndPlace:
    """Looks, picks and places, as a policy that returns a chunk for each stage."""

    def __init__(
        self, embodiment: Embodiment, character: Character, rng: np.random.Generator
    ) -> None:
        self._embodiment = embodiment
        self._home = embodiment.vector('home')
        self._rig = find_rig(embodiment)
        self._arm = self._rig.arms[0]  # until it has seen the cube
        self._character = character
        self._rng = rng
        self._script: Script | None = None

    def reset(self) -> None:
        self._script = None

    def __call__(self, observation: Observation) -> Chunk:
        try:
            if self._script is not None:
                return self._script.send(observation)
            self._script = self._run(observation)
            return next(self._script)
        except StopIteration as end:
            self._script = None
            last: Chunk = end.value
            return last

    def _run(self, seen: Observation) -> Script:
        start = np.where(self._embodiment.mask('base'), 0.0, seen.positions)
        path = Path(self._embodiment, start, self._character.pace)
        cube, target = self._look(seen)
        if cube is None or target is None:
            # The arm may be in the way, or the picture older than the scene.
            seen = yield self._step_back(path)
            cube, target = self._look(seen)
        if cube is not None and target is not None:
            seen = yield self._pick(path, cube)
            if self._character.tries_again and not self._holding(seen):
                seen = yield self._step_back(path)
                cube, _ = self._look(seen)
                if cube is not None:
                    yield self._pick(path, cube)
            if cube is not None:
                self._place(path, target)
        path.move(self._home)
        return Chunk(path.take(), done=True)

    def _look(self, seen: Observation) -> tuple[Cube | None, Vector | None]:
        image = seen.images[self._rig.camera.name]
        cube, target = find_cube(image, self._rig), find_target(image, self._rig)
        if cube is not None:
            self._arm = self._rig.nearest_arm(cube.place)
            cube = Cube(self._misjudge(cube.place, self._character.cube_error), cube.yaw)
        if target is not None:
            target = self._misjudge(target, self._character.target_error)
        return cube, target

    def _misjudge(self, place: Vector, error: float) -> Vector:
        """The place as this character sees it, and never far outside its arm's workspace."""
        rig, pivot = self._rig, self._arm.pivot
        offset = place + self._rng.normal(0, error * rig.cube_side, 2) - pivot
        radius = np.clip(
            np.hypot(*offset), rig.reach[0] - rig.cube_side, rig.reach[1] + rig.cube_side
        )
        bearing = np.clip(math.atan2(offset[1], offset[0]), -1.5 * rig.sweep, 1.5 * rig.sweep)
        return np.asarray(pivot + radius * np.array([np.cos(bearing), np.sin(bearing)]))

    def _holding(self, seen: Observation) -> bool:
        opening = self._arm.measure_opening(seen.positions[self._arm_joints()])
        return opening > self._arm.opening(self._rig.cube_side / 2)

    def _arm_joints(self) -> list[int]:
        return [self._embodiment.joint_names.index(name) for name in self._arm.joints]

    def _step_back(self, path: Path) -> Chunk:
        path.move(self._home)
        path.settle()
        path.wait(_FRAME_AGE)
        return Chunk(path.take())

    def _pick(self, path: Path, cube: Cube) -> Chunk:
        heading = self._arm.easy_heading(cube.place)
        if self._character.turns_wrist:
            heading += math.remainder(cube.yaw - heading, math.pi / 2)
        for height, width in (
            (_TRAVEL_HEIGHT, _OPEN),
            (_GRASP_HEIGHT, _OPEN),
            (_GRASP_HEIGHT, _SHUT),
            (_TRAVEL_HEIGHT, _SHUT),
        ):
            path.move(self._pose(cube.place, height, heading, width, _OPEN_GAP))
            if height == _GRASP_HEIGHT:
                path.settle()
        return Chunk(path.take())

    def _place(self, path: Path, target: Vector) -> None:
        heading = self._arm.easy_heading(target)
        release = _GRASP_HEIGHT + self._character.drop
        for height, width in (
            (_TRAVEL_HEIGHT, _SHUT),
            (release, _SHUT),
            (release, _OPEN),
            (_TRAVEL_HEIGHT, _OPEN),
        ):
            path.move(self._pose(target, height, heading, width, _CLOSED_GAP))
            if height == release:
                path.settle()

    def _pose(
        self, place: Vector, height: float, heading: float, width: float, gap: float
    ) -> Vector:
        arm, side = self._arm, self._rig.cube_side
        point = np.append(place, height * side)
        pose = self._home.copy()
        pose[self._arm_joints()] = arm.pose(point, heading, arm.opening(width * side), gap * side)
        return pose
