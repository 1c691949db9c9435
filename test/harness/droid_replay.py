"""Replays the commands of real DROID episodes in windows of 2 s, and compares the arms' travel.

Beside the columns that `droid_episodes` lists, the file has the commanded `action_v1` to
`action_v7`, from -1 to 1, and the commanded pose of the flange, `action_x` to `action_yaw`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from harness.droid_episodes import DROID, poses_of, read_tables
from harness.stiff_arm import StiffArm
from rc_core.poses import step_between
from rc_core.workspace import Surface, Workspace
from rc_guard.kinematics.solver import Kinematics
from rc_policy_sdk.policy import Chunk
from rc_sim.offline.relay import LocalRelay
from rc_sim.offline.rollout import CALL_SECONDS, run_rollout
from rc_sim.offline.site import OfflineSite
from rc_sim.world import World

MODES = ('steps', 'targets', 'pose steps', 'poses')
WINDOW = 30  # steps
# DROID's response was fitted to the even episodes.
FITTED, HELD_OUT = slice(0, None, 2), slice(1, None, 2)
STEP_SCALE = 0.2  # rad for a commanded velocity of 1
# DROID's tables are below the arm's base.
TABLE_HEIGHT = -0.5
KINEMATICS = Kinematics(DROID)


@dataclass(frozen=True)
class Window:
    measured: np.ndarray  # the real arm's pose before each step, and after the last
    rows: dict  # by mode

    def policy(self, mode, chunk_steps=8):
        """A policy that sends the real commands. pi05_droid runs eight steps of each chunk."""

        def replay(observation):
            rows = self.rows[mode][observation.step :][:chunk_steps]
            return Chunk(rows, relative='steps' in mode, poses='pose' in mode)

        return replay


def _flange(poses):
    return np.array([KINEMATICS.poses(pose)[0] for pose in poses])


def _commands(table):
    targets = poses_of(table, 'action_')
    grip = targets[:, 7:]
    steps = STEP_SCALE * np.column_stack([table[f'action_v{joint}'] for joint in range(1, 8)])
    x, y, z, *angles = (table[f'action_{name}'] for name in ('x', 'y', 'z', 'roll', 'pitch', 'yaw'))
    poses = np.column_stack([x, y, z, Rotation.from_euler('xyz', np.transpose(angles)).as_quat()])
    # DROID read the arm again for each command, a little after the reading that it recorded.
    read_for_command = targets - np.column_stack([steps, 0 * grip])
    pose_steps = step_between(_flange(read_for_command), poses)
    arms = zip(MODES, (steps, targets[:, :7], pose_steps, poses), strict=True)
    return {mode: np.hstack([arm, grip]) for mode, arm in arms}


def windows(episodes):
    """Cut these episodes into windows. One that leaves our position limits is left out."""
    found = []
    for table in read_tables()[episodes]:
        measured, commands = poses_of(table, ''), _commands(table)
        for first in range(0, len(table) - WINDOW, WINDOW):
            real = measured[first : first + WINDOW + 1]
            if (real == real.clip(DROID.vector('lower'), DROID.vector('upper'))).all():
                rows = {mode: each[first : first + WINDOW] for mode, each in commands.items()}
                found.append(Window(real, rows))
    return found


def travel(poses):
    """The length of the path of the arm's joints in radians, and of its flange in metres."""
    paths = np.array(poses)[:, :7], _flange(poses)[:, :3]
    return np.array([np.linalg.norm(np.diff(path, axis=0), axis=1).sum() for path in paths])


def site_at(pose, robot=DROID, arm=World):
    """A simulated site with the guard on, whose arm rests at this start pose."""
    joints = [
        joint.model_copy(update={'home': at}) for joint, at in zip(robot.joints, pose, strict=True)
    ]
    world = arm(robot.model_copy(update={'joints': tuple(joints)}))
    world.model.geom('table').pos[2] = TABLE_HEIGHT
    world.model.geom('table').sameframe = 0
    site = OfflineSite(robot, world)
    site.start(robot, Workspace(surface=Surface(height=TABLE_HEIGHT)))
    site.monitor.driver_brakes = issubclass(arm, StiffArm)
    site.monitor.motions.use_start_pose(pose)
    return site


def replayed(window, mode, robot=DROID, arm=World, call_seconds=CALL_SECONDS):
    """The simulated arm's poses in a rollout of these commands, run as `colosseum try` runs one."""
    site = site_at(window.measured[0], robot, arm)
    poses = [site.world.read().positions]
    relay = LocalRelay(window.policy(mode), robot, dict, WINDOW)
    result = run_rollout(
        site, relay, lambda _: poses.append(site.world.read().positions), call_seconds
    )
    assert result.record.steps == WINDOW, (result.detail, relay.error)
    return poses


def travel_ratios(cut, mode, **conditions):
    """Our arm's travel over the real one's in these windows: of the joints, and of the flange."""
    ours = sum(travel(replayed(window, mode, **conditions)) for window in cut)
    return ours / sum(travel(window.measured) for window in cut)
