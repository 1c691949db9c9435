"""Judges and draws the robot's surface and boxes, for `colosseum site check`."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np

from rc_cli.commands.site.workspace_drawing import (
    FINGER,
    HAND,
    LINK,
    Part,
    draw_workspace,
    lowest_hand_point,
)
from rc_cli.deploy.config import SiteConfig
from rc_core import saved_surface
from rc_core.backend import SIM_BACKEND
from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.start_pose import pose_vector
from rc_core.verdicts import FAIL, OK, WARN, Verdict
from rc_core.workspace import Workspace
from rc_guard.guard import Guard
from rc_guard.outlines import outlines
from rc_guard.shape import separate_bases
from rc_guard.solids import Solids
from rc_guard.start_poses import path_to_start, plan_start
from rc_guard.urdf.load import load_urdf

_SET_HEIGHT = (
    "Measure the height of the table's top above the robot's base frame, and add "
    '`surface: {height: METRES}` to the config, or set the height in the panel.'
)
_YAM_OVERHANGS = {'linear_3507': '3 mm', 'flexible_4310': '12 mm', 'crank_4310': '40 mm'}
_REACH_POSES = 300
_REACH_MARGIN = 0.1  # m, since random poses fall short of the furthest ones


def drawing_path(config: SiteConfig) -> Path:
    return config.folder / 'workspace.png'


def check_workspace(
    config: SiteConfig, robot: Embodiment, measured: Vector | None
) -> Iterator[Verdict]:
    """`measured` is the robot's pose, if it could be read."""
    drawing_path(config).unlink(missing_ok=True)
    if robot.shape is None:
        text = f'{robot.name} has none, so only its joint limits keep it from itself and the table'
        yield Verdict(WARN, 'shape', text, f'Add `shape: {{urdf: PATH}}` to {config.embodiment}.')
        return
    if robot.shape.urdf:
        for text in load_urdf(robot).warnings:
            mend = 'That part is not kept from anything: give the link a <collision> in the URDF.'
            yield Verdict(WARN, 'shape', text, mend)

    if overhang := _YAM_OVERHANGS.get(str(config.backend_options.get('gripper_type'))):
        text = f"it has the linear_4310 gripper, and this site's sticks out by {overhang}"
        mend = 'Give the embodiment a URDF with your gripper, as docs/robots/urdf.md describes.'
        yield Verdict(WARN, 'shape', text, mend)

    workspace, surface = _workspace_in_force(config, robot)
    yield surface
    guard = Guard(robot, workspace)
    if config.backend != SIM_BACKEND:
        yield from _describe_mounts(guard.solids, robot, workspace)
    yield from _judge_reach(guard.solids, robot, workspace)
    yield from _judge_poses(guard, measured)
    if config.home:
        yield _judge_start_pose(guard, config)

    parts = _parts(guard.solids, robot, robot.vector('home') if measured is None else measured)
    pose = 'its home pose, since it could not be read' if measured is None else 'its measured pose'
    hand = _hand_height(parts, workspace)
    caption = (
        f'{robot.name} in {pose}. The cross marks its base frame.\n'
        f'Surface: {surface.text if workspace.surface else "none is set"}.\n{hand}.'
    )
    draw_workspace(parts, workspace, caption, drawing_path(config))
    text = f'{drawing_path(config)} shows {pose}. {hand}'
    yield Verdict(OK, 'drawing', text if measured is None else f'{text}: compare with a ruler')


def _workspace_in_force(config: SiteConfig, robot: Embodiment) -> tuple[Workspace, Verdict]:
    """Give the workspace that the site would start with, and say where its surface came from."""
    configured = config.workspace()
    try:
        saved = saved_surface.saved(configured, robot, config.folder)
    except UserError as error:
        mend = "Set the height again in the panel, or delete that file to use the config's."
        text = f"{error}, so the operator's height is lost and the robot will not move"
        lost = configured.model_copy(update={'surface': None})
        return lost, Verdict(FAIL, 'surface', text, mend)
    surface = saved or configured.surface
    if surface is None:
        text = 'its height is not set, so the robot will not move'
        return configured, Verdict(FAIL, 'surface', text, _SET_HEIGHT)

    if saved:
        source = 'as the operator set it in the panel'
    elif config.surface:
        source = 'as the config gives it'
    elif config.backend == SIM_BACKEND:
        source = "the simulator's own table"
    else:
        source = 'since the robot stands on it'
    edge = '' if surface.edge is None else f', from x = {surface.edge * 100:.1f} cm on'
    text = f'at a height of {surface.height * 100:.1f} cm{edge}, {source}'
    return configured.model_copy(update={'surface': surface}), Verdict(OK, 'surface', text)


def _describe_mounts(solids: Solids, robot: Embodiment, workspace: Workspace) -> Iterator[Verdict]:
    """Say how the guard takes the arms to stand, since no reading can show a wrong mount."""
    bases = {arm: solids.model.body(body) for arm, body in separate_bases(robot).items()}
    for first, second in combinations(bases, 2):
        apart = np.linalg.norm(bases[first].pos - bases[second].pos)
        text = f'the centres of the {first} and {second} bases are taken to be '
        text += f'{apart * 100:.1f} cm apart'
        if workspace.mounts:
            yaws = [str(round(np.degrees(workspace.mounts[arm].yaw))) for arm in (first, second)]
            text += (
                f', with yaws of {" and ".join(yaws)} degrees, as the config gives it: '
                'compare with a ruler'
            )
        else:
            text += (
                ", and the arms parallel, as on I2RT's station: compare with a ruler, and set "
                '`mounts` in the config if yours differ'
            )
        yield Verdict(OK, 'mounts', text)


def _judge_reach(solids: Solids, robot: Embodiment, workspace: Workspace) -> Iterator[Verdict]:
    """Warn of an obstacle that guards nothing, as a wrong unit or frame would make it."""
    size = _REACH_POSES, len(robot.joints)
    poses = np.random.default_rng(0).uniform(robot.vector('lower'), robot.vector('upper'), size)
    lower, upper = np.full(3, np.inf), np.full(3, -np.inf)
    for pose in poses:
        points = np.vstack(list(_robot_points(solids, pose).values()))
        lower = np.minimum(lower, points.min(axis=0) - _REACH_MARGIN)
        upper = np.maximum(upper, points.max(axis=0) + _REACH_MARGIN)

    mend = "Check that its lengths are in metres, and count from the robot's base frame."
    surface = workspace.surface
    if surface and (surface.height < lower[2] or (surface.edge or 0) > upper[0]):
        yield Verdict(WARN, 'surface', "it is beyond the robot's reach", mend)
    for name, box in workspace.keep_out.items():
        if (box.lower > upper).any() or (box.upper < lower).any():
            yield Verdict(WARN, 'keep_out', f"{name} is beyond the robot's reach", mend)


def _judge_start_pose(guard: Guard, config: SiteConfig) -> Verdict:
    limited = guard.robot.tightened(config.limits)
    pose = pose_vector(limited, config.home)
    try:
        start = plan_start(guard, limited, pose)
        path_to_start(guard, limited, limited.vector('home'), start, came_by=())
    except UserError as error:
        mend = 'Correct `home` in the config. Its angles are in radians.'
        return Verdict(FAIL, 'start pose', str(error), mend)
    text = "the config's `home` is within the limits, and there is a clear path to it"
    if lift := np.abs(start.goal - pose).max():
        text += (
            f'. The arm stops {lift:.2f} rad short, so that it presses neither on itself nor on '
            'the surface'
        )
    return Verdict(OK, 'start pose', text)


def _judge_poses(guard: Guard, measured: Vector | None) -> Iterator[Verdict]:
    if contact := guard.contact_at_home():
        mend = (
            'Look at the drawing, and correct the surface or the box: home must be clear of both.'
        )
        yield Verdict(FAIL, 'home', contact, mend)
    else:
        yield Verdict(OK, 'home', 'the home pose is clear')
    if measured is not None and (touching := guard.touching(measured)):
        mend = (
            'If the robot itself is clear, then the surface, a box or the zero of a joint is '
            'wrong: compare the drawing with the robot.'
        )
        yield Verdict(WARN, 'contact', f'in the measured pose, {_first_few(touching)}', mend)


def _first_few(touching: list[str]) -> str:
    more = f'; and {len(touching) - 3} more' if len(touching) > 3 else ''
    return '; '.join(touching[:3]) + more


def _robot_points(solids: Solids, pose: Vector) -> dict[int, Vector]:
    points = outlines(solids.model, solids.joint_map(pose))
    return {solid: points[solid] for solid in solids.robot}


def _parts(solids: Solids, robot: Embodiment, pose: Vector) -> list[Part]:
    finger_joints = solids.joint_map.matrix[robot.mask('gripper', 'finger')].any(axis=0)
    parts = []
    for solid, points in _robot_points(solids, pose).items():
        if (solids.moved_by[solid] & finger_joints).any():
            parts.append(Part(FINGER, points))
        else:
            parts.append(Part(HAND if solids.is_hand(solid) else LINK, points))
    return parts


def _hand_height(parts: list[Part], workspace: Workspace) -> str:
    lowest = lowest_hand_point(parts)
    if lowest is None:
        return 'Its last link has no solid'
    if workspace.surface:
        height, level = lowest[2] - workspace.surface.height, 'the surface'
    else:
        height, level = lowest[2], 'the base frame'
    side = 'above' if height >= 0 else 'below'
    return f'The lowest point of the hand is {abs(height) * 100:.1f} cm {side} {level}'
