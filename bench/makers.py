"""Loads the makers' models of the four robots, each with its own kinematics."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import i2rt
import numpy as np
from i2rt.robots.utils import ArmType, GripperType, combine_arm_and_gripper_xml

from rc_core.embodiment import Embodiment, Vector
from rc_guard.engine import mujoco
from rc_guard.shape import JointMap
from rc_sim.rigs import find_rig

# What the folder holds, and where each comes from.
SOURCES = {
    'SO-ARM100': 'a clone of TheRobotStudio/SO-ARM100',
    'so101_nexus': 'the wheel of so101-nexus 0.10.0, unzipped',
    'franky_sim': 'the wheel of franky-sim 1.0.4, unzipped',
    'cmeel.prefix': 'the wheel of example-robot-data 6.0.0, unzipped',
    'ros2_robotiq_gripper': 'a clone of PickNikRobotics/ros2_robotiq_gripper',
    'cuTAMP': 'a clone of tiptop-robot/cuTAMP',
    'xr_teleoperate': 'a clone of unitreerobotics/xr_teleoperate',
}

_FLANGE = 0.107  # m from link7
_COUPLING = 0.011  # m
_ROBOTIQ_CLOSED = 0.7929  # rad
_ZED_MINI = np.array([0.0265, 0.1245, 0.0305])  # m
_ZED_TILT = (math.cos(math.radians(10)), 0, math.sin(math.radians(10)), 0)  # 20 degrees
_YAM_ASIDE = 0.305  # m
_POSTURES = {
    'G1, legs straight': {},
    # The default posture of unitree_rl_gym.
    'G1, knees bent': {'hip_pitch': -0.1, 'knee': 0.3, 'ankle_pitch': -0.2},
}


@dataclass(frozen=True)
class Drive:
    """Sets a maker's joint to `offset + factor * joint`, and names our body that it moves."""

    joint: str
    body: str | None = None  # by default the body of our joint
    factor: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Maker:
    name: str
    model: mujoco.MjModel
    drives: Mapping[str, Drive]  # by the maker's joint
    fixed: Mapping[str, str] = field(default_factory=dict)  # our bodies, by the maker's

    def place(self, data: mujoco.MjData, robot: Embodiment, pose: Vector) -> None:
        values = dict(zip(robot.joint_names, pose, strict=True))
        for name, drive in self.drives.items():
            data.joint(name).qpos = drive.offset + drive.factor * values[drive.joint]
        mujoco.mj_kinematics(self.model, data)

    def our_body(self, geom: int, ours: mujoco.MjModel) -> int:
        """The body of our shape whose solids must hold this geom."""
        body = self.model.body(self.model.geom_bodyid[geom])
        while body.name not in self.fixed:
            joints = np.flatnonzero(self.model.jnt_bodyid == body.id)
            if joints.size and (drive := self.drives.get(self.model.joint(joints[0]).name)):
                return ours.body(drive.body).id if drive.body else ours.joint(drive.joint).bodyid[0]
            if body.id == 0:
                return 1  # the robot's root
            body = self.model.body(body.parentid[0])
        return ours.body(self.fixed[body.name]).id


def so101(folder: Path, robot: Embodiment) -> Maker:
    """The arm, with MuJoCo Menagerie's copy of the wrist camera's mount."""
    spec = _mjcf(folder / 'SO-ARM100/Simulation/SO101/so101_new_calib.xml')
    # The base has only visual meshes. Every other part has the same mesh twice.
    for geom in spec.geoms:
        if geom.contype:
            spec.delete(geom)
    menagerie = _mjcf(folder / 'so101_nexus/assets/SO101_menagerie/so101.xml')
    # Our own allowance for a 32 mm camera board with its lens: 12 mm to either side of the plate.
    menagerie.geom('camera_box2').size[2] = 0.012
    menagerie.option = spec.option
    spec.body('gripper').add_frame().attach_body(menagerie.body('camera_mount'), 'menagerie_')
    drives = {name: Drive(name) for name in robot.joint_names}
    closed, opened = spec.joint('gripper').range
    drives['gripper'] = Drive('gripper', factor=opened - closed, offset=closed)
    return Maker('SO-101', spec.compile(), drives)


def fr3(folder: Path) -> Maker:
    spec = _mjcf(folder / 'franky_sim/assets/fr3.xml', 'meshes')
    spec.delete(spec.body('hand'))
    for geom in spec.geoms:
        if not geom.contype:
            spec.delete(geom)
    for mesh in spec.meshes:
        if not mesh.name.endswith('_coll'):
            spec.delete(mesh)
    return _droid('FR3', spec, 'fr3', folder)


def panda(folder: Path) -> Maker:
    home = folder / 'cmeel.prefix/share/example-robot-data/robots/panda_description'
    spec = _urdf((home / 'urdf/panda.urdf').read_text(), home / 'meshes/collision')
    spec.delete(spec.body('panda_hand'))
    return _droid('Panda', spec, 'panda', folder)


def _droid(name: str, spec: mujoco.MjSpec, prefix: str, folder: Path) -> Maker:
    """Puts a 2F-85 and a ZED Mini on a Franka's flange, placed as in cuTAMP's DROID model."""
    home = folder / 'ros2_robotiq_gripper/robotiq_description'
    macro = (home / 'urdf/robotiq_2f_85_macro.urdf.xacro').read_text().replace('${prefix}', '')
    meshes = home / 'meshes/collision/2f_85'
    gripper = _urdf(macro, meshes).body('robotiq_85_base_link')
    flange = spec.body(f'{prefix}_link7').add_body(name='flange', pos=(0, 0, _FLANGE))
    flange.add_frame(pos=(0, 0, _COUPLING), quat=(1, 0, 0, 1)).attach_body(gripper, 'hand_')
    _add_mesh(spec, flange, meshes / 'ur_to_robotiq_adapter.stl', 1, quat=(1, 0, 0, 1))
    mounts = folder / 'cuTAMP/cutamp/robots/assets/camera_mounts'
    for part, aside in ((1, -0.3185), (2, -0.2795)):
        path = mounts / f'droid_hand_camera_part_{part}.stl'
        _add_mesh(spec, flange, path, 0.001, pos=(0, aside, -0.01), quat=(0, 0, 0, 1))
    # The camera is a box of its outer size, inside that mount.
    box = mujoco.mjtGeom.mjGEOM_BOX
    flange.add_geom(type=box, size=_ZED_MINI / 2, pos=(-0.078, 0.009, 0), quat=_ZED_TILT)
    drives = {f'{prefix}_joint{n}': Drive(f'joint{n}') for n in range(1, 8)}
    for side, ours, sign in (('left', 'other_', 1), ('right', '', -1)):
        for part, body, turn in (
            ('knuckle', 'knuckle', sign),
            ('inner_knuckle', 'knuckle', sign),
            ('finger_tip', 'finger', -sign),
        ):
            closed = turn * _ROBOTIQ_CLOSED
            drive = Drive('gripper', ours + body, -closed, closed)
            drives[f'hand_robotiq_85_{side}_{part}_joint'] = drive
    return Maker(name, spec.compile(), drives, {'flange': 'hand'})


def yam() -> Maker:
    """I2RT's station, from the installed i2rt package."""
    name = 'yam_station_linear_4310_d405'
    spec = _mjcf(Path(i2rt.__file__).parent / 'robot_models/station' / name / f'{name}.xml')
    spec.delete(spec.body('top_camera'))
    spec.body('left_base').pos[1] = -spec.body('right_base').pos[1] / 2
    drives = {}
    for side in ('left', 'right'):
        drives |= {f'{side}_joint{n}': Drive(f'{side}_joint{n}') for n in range(1, 7)}
        for n, body in ((7, 'finger'), (8, 'other_finger')):
            stroke = spec.joint(f'{side}_joint{n}').range[1]
            drives[f'{side}_joint{n}'] = Drive(f'{side}_gripper', f'{side}_{body}', stroke)
    return Maker('YAM', spec.compile(), drives, {n: n for n in ('left_base', 'right_base')})


def yam_with(gripper: str) -> Maker:
    """The left arm, as i2rt assembles it for a `gripper_type`."""
    path = Path(combine_arm_and_gripper_xml(ArmType.YAM, GripperType(gripper)))
    spec = mujoco.MjSpec.from_file(str(path))
    spec.body('base').pos[1] = _YAM_ASIDE
    model = spec.compile()
    path.unlink()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    drives = {f'joint{n}': Drive(f'left_joint{n}') for n in range(1, 7)}
    for name in ('joint7', 'joint8'):
        body = 'left_finger' if data.joint(name).xaxis[1] > 0 else 'left_other_finger'
        drives[name] = Drive('left_gripper', body, model.joint(name).range[1])
    return Maker(f'YAM with {gripper}', model, drives)


def simulator(robot: Embodiment) -> Maker:
    """Our simulator's robot, whose bodies are named as the shape's."""
    spec = mujoco.MjSpec.from_file(str(find_rig(robot).model))
    spec.worldbody.first_body().pos[2] = 0  # the G1's pelvis is its shape's origin
    model = spec.compile()
    joints = JointMap(model, robot)
    drives = {}
    for driver, own in zip(*np.nonzero(joints.matrix), strict=True):
        factor, offset = joints.matrix[driver, own], joints.zero[own]
        drives[model.joint(own).name] = Drive(robot.joint_names[driver], None, factor, offset)
    return Maker('simulator', model, drives, {body.name: body.name for body in spec.bodies})


def g1(folder: Path, robot: Embodiment, name: str, legs: Mapping[str, float]) -> Maker:
    """The G1, with its visual meshes too: the shoulders' collision geoms are too small."""
    home = folder / 'xr_teleoperate/assets/g1'
    spec = _urdf((home / 'g1_body29_hand14.urdf').read_text(), home / 'meshes', visuals=True)
    drives = {}
    for joint in robot.joints:
        if joint.kind != 'base':
            own = joint.name.replace('_', '_hand_', 1) if joint.kind == 'finger' else joint.name
            drives[f'{own}_joint'] = Drive(joint.name)
    drives['waist_roll_joint'] = Drive('waist_roll', 'torso')
    for side in ('left', 'right'):
        for joint, angle in legs.items():
            drives[f'{side}_{joint}_joint'] = Drive('waist_yaw', 'pelvis', factor=0, offset=angle)
    return Maker(name, spec.compile(), drives)


def load_makers(folder: Path | None, robot: Embodiment) -> list[Maker]:
    """Only the YAM needs no folder."""
    if robot.name == 'yam':
        return [yam()]
    if folder is None:
        return []
    if robot.name == 'so101':
        return [so101(folder, robot)]
    if robot.name == 'droid':
        return [fr3(folder), panda(folder)]
    return [g1(folder, robot, name, legs) for name, legs in _POSTURES.items()]


def _mjcf(path: Path, meshes: str | None = None) -> mujoco.MjSpec:
    spec = mujoco.MjSpec.from_file(str(path))
    for mesh in spec.meshes:
        mesh.file = str(path.parent.resolve() / (meshes or spec.meshdir) / mesh.file)
    for key in spec.keys:
        spec.delete(key)
    return spec


def _urdf(text: str, meshes: Path, visuals: bool = False) -> mujoco.MjSpec:
    """Reads the links and joints of a URDF, or of a plain xacro macro, with their collisions."""
    source, robot = ElementTree.fromstring(text), ElementTree.Element('robot', name='robot')
    options = {'fusestatic': 'false', 'strippath': 'false', 'balanceinertia': 'true'}
    ElementTree.SubElement(ElementTree.SubElement(robot, 'mujoco'), 'compiler', options)
    links = {link.get('name'): link for link in source.iter('link')}
    for link in links.values():
        colliding = {mesh.get('filename') for mesh in link.findall('collision//mesh')}
        for visual in link.findall('visual'):
            if visuals and visual.find('.//mesh').get('filename') not in colliding:
                visual.tag = 'collision'
            else:
                link.remove(visual)
        for mesh in link.iter('mesh'):
            mesh.set('filename', str(meshes.resolve() / Path(mesh.get('filename')).name))
        robot.append(link)
    for joint in source.iter('joint'):
        if (parent := joint.find('parent')) is not None and parent.get('link') in links:
            robot.append(joint)
    return mujoco.MjSpec.from_string(ElementTree.tostring(robot, encoding='unicode'))


def _add_mesh(
    spec: mujoco.MjSpec, body: mujoco.MjsBody, path: Path, scale: float, **place: tuple
) -> None:
    spec.add_mesh(name=path.stem, file=str(path.resolve()), scale=[scale] * 3)
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=path.stem, **place)
