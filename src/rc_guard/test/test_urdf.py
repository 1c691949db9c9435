"""A small arm's URDF, in the forms in which makers ship theirs."""

import codecs
import itertools
import math
import os
import re
import struct
import subprocess
import sys

import numpy as np
import pytest
import yaml
from scipy.spatial import ConvexHull

from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.hands import require_hands
from rc_core.workspace import Surface, Workspace
from rc_guard.guard import Guard
from rc_guard.kinematics.solver import Kinematics
from rc_guard.outlines import outlines
from rc_guard.shape import JointMap, load_spec
from rc_guard.urdf.load import load_urdf

# The arm is a bar along x, 30 cm long, on a joint 20 cm up.
BAR = np.array(list(itertools.product((0, 0.3), (-0.02, 0.02), (-0.01, 0.01))))
ARM = '<mesh filename="package://acme/meshes/arm.stl"/>'
FINGER = '<collision><geometry><box size="0.04 0.01 0.01"/></geometry></collision>'
MIMIC = '<mimic joint="left_slide" multiplier="-1" offset="-0.005"/>'
URDF = f"""<?xml version="1.0"?>
<robot name="acme" xmlns:xacro="http://wiki.ros.org/xacro">
  <link name="world"/>
  <link name="base">
    <visual><geometry><mesh filename="package://absent/base.dae"/></geometry></visual>
    <collision name="main">
      <origin xyz="0 0 0.05"/><geometry><cylinder radius="0.05" length="0.1"/></geometry>
    </collision>
  </link>
  <link name="turret"><inertial><mass value="0"/></inertial></link>
  <link name="arm"><collision name="main"><geometry>{ARM}</geometry></collision></link>
  <link name="left">{FINGER}</link>
  <link name="right">{FINGER}</link>
  <joint name="right_slide" type="prismatic">
    <parent link="arm"/><child link="right"/><origin xyz="0.32 0 0"/><axis xyz="0 1 0"/>{MIMIC}
  </joint>
  <joint name="mount" type="fixed"><parent link="world"/><child link="base"/></joint>
  <joint name="pan" type="continuous">
    <parent link="base"/><child link="turret"/><axis xyz="0 0 1"/><limit effort="1" velocity="1"/>
  </joint>
  <joint name="Lift-1" type="revolute">
    <parent link="turret"/><child link="arm"/><origin xyz="0 0 .2"/><axis xyz="0 2 0"/>
    <limit lower="-2" upper="2"/>
  </joint>
  <joint name="left_slide" type="prismatic">
    <parent link="arm"/><child link="left"/><origin xyz="0.32 0 0"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04"/>
  </joint>
  <ros2_control name="acme" type="system"><joint name="pan"/></ros2_control>
  <gazebo><plugin><parameters>$(find acme)/controllers.yaml</parameters></plugin></gazebo>
  <mujoco><compiler meshdir="elsewhere" angle="degree"/></mujoco>
</robot>
"""
SHAPE = {
    'urdf': 'acme/urdf/arm.urdf',
    'joint_names': {'lift': 'Lift-1', 'gripper': 'left_slide'},
    'grippers': {'gripper': {'closed': 0, 'open': 0.04}},
}
LIMITS = {'max_step': 0.1, 'max_speed': 1, 'max_acceleration': 5, 'max_lead': 0.5, 'home': 0}
JOINTS = [
    {'name': 'pan', 'lower': -3, 'upper': 3, **LIMITS},
    {'name': 'lift', 'lower': -2, 'upper': 2, **LIMITS},
    {'name': 'gripper', 'kind': 'gripper', 'lower': 0, 'upper': 1, **LIMITS},
]
ROBOT = {'format': 1, 'name': 'acme', 'control_rate': 20, 'cameras': ['top'], 'joints': JOINTS}


def faces(points):
    return points[ConvexHull(points).simplices]


def spelled(points):
    return ' '.join(f'{value:e}' for value in np.ravel(points))


def binary_stl(points):
    rows = [struct.pack('<12fH', 0, 0, 0, *face.ravel(), 0) for face in faces(points)]
    return b'solid as SolidWorks has it'.ljust(80) + struct.pack('<I', len(rows)) + b''.join(rows)


def ascii_stl(triangles):
    loops = [''.join(f'\t\tvertex {spelled(p)}\r\n' for p in face) for face in triangles]
    facets = ''.join(f'facet normal 0 0 0\nouter loop\n{v}endloop\nendfacet\n' for v in loops)
    return f'solid arm\n{facets}endsolid arm\n'.encode()


def obj(points):
    halves = [''.join(f'v {spelled(p)}\n' for p in half) for half in np.split(points, 2)]
    return ''.join(f'o part\n{half}vn 9 9 9\nf -1 -2 -3\n' for half in halves).encode()


PARAMS = ''.join(f'<param name="{axis}" type="float"/>' for axis in 'XYZ')
XYZ = f'<technique_common><accessor stride="3">{PARAMS}</accessor></technique_common>'


def dae(points):
    """In centimetres, with an unused vertex, under nodes that turn it back and shift it."""
    stored = (points * 100 - [5, 0, 0])[:, [1, 0, 2]] * [1, -1, 1]
    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema">
      <asset><unit meter="0.01"/><up_axis>Y_UP</up_axis></asset>
      <library_materials><material id="m"><instance_effect url="#gone"/></material>
      </library_materials>
      <library_geometries><geometry id="g"><mesh>
        <source id="n"><float_array>{'NaN ' * 27}</float_array>{XYZ}</source>
        <source id="p"><float_array>{spelled(stored)} 900 900 900</float_array>{XYZ}</source>
        <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
        <triangles>
          <input semantic="NORMAL" source="#n" offset="0"/>
          <input semantic="VERTEX" source="#v" offset="1"/>
          <p>{' '.join(f'8 {index}' for index in ConvexHull(points).simplices.ravel())}</p>
        </triangles>
      </mesh></geometry></library_geometries>
      <library_visual_scenes><visual_scene id="s">
        <node><matrix>1 0 0 5 0 1 0 0 0 0 1 0 0 0 0 1</matrix>
          <node><rotate>0 0 1 90</rotate><instance_geometry url="#g"/></node>
        </node>
      </visual_scene></library_visual_scenes>
      <scene><instance_visual_scene url="#s"/></scene>
    </COLLADA>""".encode()


@pytest.fixture
def make(tmp_path):
    def make(text=URDF, files=(), **shape):
        robot = yaml.safe_dump({**ROBOT, 'shape': SHAPE | shape})
        usual = {
            'robot.yaml': robot.encode(),
            'acme/urdf/arm.urdf': text.encode(),
            'acme/meshes/arm.stl': binary_stl(BAR),
        }
        for name, content in (usual | dict(files)).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        return load_embodiment(str(tmp_path / 'robot.yaml'))

    return make


def bounds(robot, link, pose=(0, 0, 0)):
    model = load_spec(robot).compile()
    solids = outlines(model, JointMap(model, robot)(np.array(pose)))
    points = np.vstack(list(itertools.compress(solids, model.geom_bodyid == model.body(link).id)))
    return pytest.approx([*points.min(axis=0), *points.max(axis=0)], abs=1e-6)


AT_REST = [0, -0.02, 0.19, 0.3, 0.02, 0.21]


def test_the_joints_move_the_solids_and_the_guard_names_the_link(make):
    robot = make()
    assert bounds(robot, 'base') == [-0.05, -0.05, 0, 0.05, 0.05, 0.1]
    assert bounds(robot, 'arm') == AT_REST
    assert bounds(robot, 'arm', (math.pi / 2, 0, 0)) == [-0.02, 0, 0.19, 0.02, 0.3, 0.21]
    assert bounds(robot, 'arm', (0, -math.pi / 2, 0)) == [-0.01, -0.02, 0.2, 0.01, 0.02, 0.5]
    guard = Guard(robot, Workspace(surface=Surface(height=0)))
    assert guard.touching(np.zeros(3)) == []
    assert 'the arm touches the surface' in guard.touching(np.array([0, 0.9, 0]))
    assert load_urdf(robot).warnings == []


@pytest.mark.parametrize(('closed', 'opened'), [(0, 0.04), (0.03, 0.01)])
def test_a_gripper_spans_its_two_ends_and_its_other_finger_follows(make, closed, opened):
    robot = make(grippers={'gripper': {'closed': closed, 'open': opened}})
    for opening, slide in ((0, closed), (1, opened)):
        for link, y in (('left', slide), ('right', -slide - 0.005)):
            expected = [0.3, y - 0.005, 0.195, 0.34, y + 0.005, 0.205]
            assert bounds(robot, link, (0, 0, opening)) == expected


def with_part(joint, link=FINGER, kind='prismatic'):
    """Hang another link, `part`, on the base by the joint `extra`."""
    ends = '<parent link="base"/><child link="part"/><axis xyz="0 0 1"/>'
    added = (
        f'<link name="part">{link}</link><joint name="extra" type="{kind}">{ends}{joint}</joint>'
    )
    return URDF.replace('</robot>', f'{added}</robot>')


def test_a_joint_may_mimic_one_that_mimics(make):
    robot = make(with_part('<mimic joint="right_slide" multiplier="2" offset="0.1"/>'))
    assert bounds(robot, 'part', (0, 0, 1)) == [-0.02, -0.005, 0.005, 0.02, 0.005, 0.015]


@pytest.mark.parametrize(
    ('kind', 'position', 'expected'),
    [
        ('prismatic', 0.1, [0.98, -0.105, -0.005, 1.02, -0.095, 0.005]),
        ('revolute', math.pi / 2, [0.995, -0.005, -0.02, 1.005, 0.005, 0.02]),
    ],
)
def test_a_joint_that_the_embodiment_lacks_must_be_fixed(make, kind, position, expected):
    urdf = with_part(f'<origin xyz="1 0 0" rpy="{math.pi / 2} 0 0"/>', kind=kind)
    with pytest.raises(UserError, match=r'lacks these movable joints: extra\..*fixed_joints'):
        load_spec(make(urdf))
    assert bounds(make(urdf, fixed_joints={'extra': position}), 'part') == expected


def test_a_joint_that_moves_no_solid_needs_no_position(make):
    assert load_spec(make(with_part('', link=''))).compile().njnt == 4


@pytest.mark.parametrize(
    ('attributes', 'file', 'content'),
    [
        ('filename="../meshes/a.STL"', 'acme/meshes/a.STL', ascii_stl(faces(BAR))),
        ('filename="padded.stl"', 'acme/urdf/padded.stl', binary_stl(BAR) + bytes(7)),
        ('filename="b.obj"', 'acme/urdf/b.obj', codecs.BOM_UTF8 + obj(BAR).replace(b'v ', b' v\t')),
        ('filename="a.obj"', 'acme/urdf/a.obj', obj(BAR)),
        ('filename="a.dae"', 'acme/urdf/a.dae', dae(BAR)),
        ('filename="file://HERE/a%20b.stl"', 'a b.stl', binary_stl(BAR)),
        ('filename="a.stl" scale="-1e-3 .001 0.001"', 'acme/urdf/a.stl', binary_stl(BAR * -1000)),
        ('filename="package://given/a.stl"', 'far/away/a.stl', binary_stl(BAR)),
        ('filename="package://built/a.stl"', 'install/share/built/a.stl', binary_stl(BAR)),
        ('filename="package://acme_description/a.stl"', 'acme/a.stl', binary_stl(BAR)),
        ('filename="file://HERE/maker/share/acme/a.stl"', 'acme/a.stl', binary_stl(BAR)),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_a_mesh_is_found_and_read(make, tmp_path, monkeypatch, attributes, file, content):
    monkeypatch.setenv('AMENT_PREFIX_PATH', str(tmp_path / 'install'), prepend=os.pathsep)
    urdf = URDF.replace(ARM, f'<mesh {attributes.replace("HERE", str(tmp_path))}/>')
    files = {file: content, 'acme/package.xml': b'<package><name>acme_description</name></package>'}
    assert bounds(make(urdf, files, packages={'given': '../../far/away'}), 'arm') == AT_REST


def test_equal_file_names_are_two_meshes_and_a_flat_one_is_kept(make):
    link = '<collision><geometry><mesh filename="arm.stl"/></geometry></collision>'
    flat = ascii_stl([[(0, 0, 0), (0.1, 0, 0), (0, 0.1, 0)]])
    robot = make(with_part('', link, 'fixed'), {'acme/urdf/arm.stl': flat})
    assert bounds(robot, 'arm') == AT_REST
    assert bounds(robot, 'part') == [-0.0005, -0.0005, -0.0005, 0.1005, 0.1005, 0.0005]


def test_visual_geometry_stands_in_for_missing_collision_geometry_or_is_warned_of(make):
    drawn = f'<visual><geometry>{ARM}</geometry></visual>'
    assert bounds(make(with_part('', drawn, 'fixed')), 'part') == [*BAR[0], *BAR[-1]]
    (warning,) = load_urdf(make(with_part('', drawn.replace('.stl', '.glb'), 'fixed'))).warnings
    assert re.search('the link part has no collision geometry.*arm.glb', warning)


def test_a_robot_on_a_raised_mount_must_say_where_its_surface_is(make):
    urdf = URDF.replace('<child link="base"/>', '<child link="base"/><origin xyz="0 0 0.8"/>')
    with pytest.raises(UserError, match=r'add `surface: {height: 0\.800}`'):
        load_spec(make(urdf, stands_on_surface=True))
    robot = make(urdf, stands_on_surface=True, surface={'height': 0.8})
    assert bounds(robot, 'base') == [-0.05, -0.05, 0.8, 0.05, 0.05, 0.9]


def repeated_dae():
    """Each of 40 nodes holds the one before it twice."""
    nodes = '<node id="n0"><instance_geometry url="#g"/></node>'
    for n in range(40):
        before = f'<instance_node url="#n{n}"/>'
        nodes += f'<node id="n{n + 1}">{before * 2}</node>'
    return dae(BAR).replace(b'</visual_scene>', f'{nodes}</visual_scene>'.encode())


def test_a_shape_without_a_mesh_needs_no_trimesh(make, tmp_path):
    make(URDF.replace(ARM, '<box size="0.3 0.04 0.02"/>'))
    program = (
        'import sys; from rc_core.embodiment import load_embodiment; '
        'from rc_guard.shape import load_spec; load_spec(load_embodiment(sys.argv[1])); '
        'print("trimesh" in sys.modules)'
    )
    command = [sys.executable, '-c', program, tmp_path / 'robot.yaml']
    assert subprocess.check_output(command, text=True) == 'False\n'


LFS_POINTER = b'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 684\n'
LAUGHS = ''.join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize(
    ('urdf', 'why'),
    [
        ('', 'not valid XML'),
        (URDF[:900], 'not valid XML'),
        ('<mujoco/>', 'begins with <mujoco>'),
        (f'<!DOCTYPE robot [<!ENTITY e0 "ha">{LAUGHS}]><robot>&e12;</robot>', 'DOCTYPE'),
        (URDF + ' ' * 5_000_000, 'larger than the limit of 5 MB'),
        (f'<robot>{"<a>" * 50_000}{"</a>" * 50_000}</robot>', 'it has 0 links'),
        (f'<robot>{"<link/>" * 501}</robot>', 'it has 501 links'),
        (URDF.replace(FINGER, FINGER * 501), 'over 1000 solids'),
        (URDF.replace('<gazebo>', '<xacro:hand/><gazebo>'), r'Run `xacro \S+arm.urdf -o '),
        (URDF.replace('0 0 .2', '0 0 ${height}'), 'is a xacro file'),
        (URDF.replace('0 0 .2', '0 0 0,2'), 'the joint Lift-1: .* must be 3 numbers'),
        (URDF.replace('0 0 .2', '0 0 nan'), 'must be 3 numbers'),
        (URDF.replace('0 2 0', '0 0 0'), 'its axis has no direction'),
        (URDF.replace('"right">', '"left">'), "two links are named 'left'"),
        (URDF.replace('child link="right"', 'child link="rihgt"'), 'rihgt.*does not exist'),
        (URDF.replace('child link="right"', 'child link="left"'), 'the child of two joints'),
        (URDF.replace('<gazebo>', '<link name="loose"/><gazebo>'), 'no joint connects'),
        (URDF.replace('parent link="base"', 'parent link="arm"'), 'form a loop'),
        (URDF.replace('mimic joint="left', 'mimic joint="right'), '<mimic> tags form a loop'),
        (URDF.replace('mimic joint="left', 'mimic joint="lft'), "did you mean 'left_slide'"),
        (URDF.replace(MIMIC, ''), 'lacks these movable joints: right_slide'),
        (URDF.replace('"fixed"', '"floating"'), 'lacks these movable joints: mount'),
        (URDF.replace('Lift-1', 'lift'), "no movable joint 'Lift-1'"),
        (URDF.replace('upper="0.04"', 'upper="0.004"'), 'far outside its limits'),
        (URDF.replace('collision', 'contact'), 'none of its moving links has collision geometry'),
        (URDF.replace(ARM, ''), 'the link arm: a <collision> must have one <geometry>'),
        (URDF.replace(ARM, '<cone/>'), 'the link arm: <cone> is not one of'),
        (URDF.replace(ARM, '<box size="300 40 20"/>'), 'needs a size from 0 to 5 m'),
        (URDF.replace('arm.stl"', 'arm.stl" scale="1e3 1e3 1e3"'), '300 m across'),
        (URDF.replace('arm.stl', 'gone.stl'), 'the link arm: .*gone.stl: No such file'),
        (URDF.replace('//acme', '//other'), 'packages: {other: FOLDER}'),
        (URDF.replace('package://acme', 'model://acme'), 'must be a file on this computer'),
        (URDF.replace('/arm.stl', ''), 'not a file'),
    ],
    ids=lambda value: value[-25:],
)
def test_a_bad_urdf_is_refused_with_its_cause(make, urdf, why):
    with pytest.raises(UserError, match=why) as refusal:
        load_spec(make(urdf))
    assert 'arm.urdf' in str(refusal.value)


@pytest.mark.parametrize(
    ('name', 'content', 'why'),
    [
        ('arm.stl', binary_stl(BAR)[:-60], 'cut short'),
        ('arm.stl', ascii_stl(faces(BAR))[:-300], 'cut short'),
        ('arm.stl', LFS_POINTER, 'git lfs pull'),
        ('arm.obj', LFS_POINTER, 'git lfs pull'),
        ('arm.dae', LFS_POINTER, 'git lfs pull'),
        ('arm.stl', (ascii_stl(faces(BAR)) * 2)[:-300], 'cut short'),
        ('arm.stl', ascii_stl(faces(BAR)).replace(b'vertex 3', b'vertex x'), 'damaged'),
        ('arm.stl', binary_stl(BAR)[:-6] + struct.pack('<fH', np.inf, 0), 'not a number'),
        ('arm.obj', obj(BAR).rpartition(b'vn')[0], 'cut short'),
        ('arm.obj', obj(BAR) + b'f 1 2 99', 'damaged'),
        ('arm.dae', dae(BAR)[:-200], 'not valid XML'),
        ('arm.dae', f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><a>&e12;</a>'.encode(), 'DOCTYPE'),
        ('arm.dae', dae(BAR).replace(b'2.000000e+00', b'NaN', 1), 'not a number'),
        ('arm.dae', dae(BAR).replace(b'</p>', b' x 8 8 8 8 8 8</p>'), 'damaged'),
        ('arm.dae', dae(BAR).replace(b'url="#g"', b'url="#gone"'), "lacks '#gone'"),
        ('arm.dae', dae(BAR).replace(b'source="#v"', b'source="#gone"'), 'damaged'),
        ('arm.dae', dae(BAR).replace(b'<p>', b'<p>8 0 8 1 8 2</p><p>'), 'more than one <p>'),
        ('arm.dae', dae(BAR).replace(b'triangles', b'polylist'), 'than its <vcount> says'),
        ('arm.stl', binary_stl(BAR) + bytes(50), 'longer than its header says'),
        ('arm.dae', repeated_dae(), 'over 50,000 elements'),
        ('arm.obj', b'', 'no triangle'),
        ('arm.obj', obj(BAR * np.nan), 'not a number'),
        ('arm.dae', dae(BAR).replace(b'rotate', b'skew'), '<skew> is not supported'),
        ('arm.dae', dae(BAR).replace(b'geometry url="#g"', b'node url="#s"'), '50,000 elements'),
        ('arm.glb', b'glTF', 'only STL, OBJ and DAE'),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_a_collision_mesh_that_cannot_be_read_whole_is_refused(make, name, content, why):
    with pytest.raises(UserError, match=f'the link arm: .*{name}.*{why}'):
        load_spec(make(URDF.replace('arm.stl', name), {f'acme/meshes/{name}': content}))


@pytest.mark.parametrize(
    ('shape', 'why'),
    [
        ({'urdf': 'gone.urdf'}, 'gone.urdf: No such file'),
        ({'urdf': None}, 'give `urdf` too'),
        ({'grippers': {}}, 'give the positions of left_slide'),
        ({'grippers': {'pan': {'closed': 0, 'open': 1}}}, 'not a joint of kind gripper'),
        ({'joint_names': {'lfit': 'Lift-1'}}, "did you mean 'lift'"),
        ({'joint_names': {'lift': 'pan'}}, 'pan and lift are both pan'),
        ({'fixed_joints': {'right_slid': 0}}, "did you mean 'right_slide'"),
        ({'fixed_joints': {'pan': 0}}, 'pan is a joint of the embodiment'),
    ],
)
def test_a_shape_that_does_not_fit_its_urdf_is_refused(make, shape, why):
    with pytest.raises(UserError, match=why):
        load_spec(make(**shape))


def test_a_robot_may_name_its_hand(make):
    tip = """<link name="tip"/><joint name="tool" type="fixed">
      <parent link="arm"/><child link="tip"/><origin xyz="0.3 0 0"/></joint></robot>"""
    hands = {'hand': {'link': 'tip', 'joints': ['lift', 'pan']}}
    kinematics = Kinematics(make(URDF.replace('</robot>', tip), hands=hands))
    assert kinematics.poses(np.zeros(3))[0] == pytest.approx([0.3, 0, 0.2, 0, 0, 0, 1])
    goal = np.array([0.8, -0.5, 0.25])
    rows = np.tile([*kinematics.poses(goal)[0], 0.25], (6, 1))
    solution = kinematics.solve(rows, np.zeros(3), steps=False)
    assert solution.rows[-1] == pytest.approx(goal, abs=1e-3)
    assert not solution.out_of_reach[-1]


def test_a_robot_that_names_no_hand_is_refused_poses(make):
    with pytest.raises(UserError, match='under `shape`'):
        require_hands(make())
    with pytest.raises(ValueError, match='names no hand'):
        Kinematics(make()).solve(np.zeros((1, 8)), np.zeros(3), steps=False)


@pytest.mark.parametrize(
    ('hand', 'reason'),
    [
        ('arm', 'write {link'),
        ({'link': 'amr', 'joints': ['pan']}, "did you mean 'arm'"),
        ({'link': 'arm', 'joints': ['gripper']}, 'unknown arm joint'),
        ({'link': 'arm', 'joints': ['pan', 'pan']}, 'listed twice'),
        ({'link': 'turret', 'joints': ['pan', 'lift']}, 'lift does not move the link turret'),
        ({'link': 'right', 'joints': ['pan']}, 'mimic'),
    ],
)
def test_a_mistake_in_a_hand_is_named(make, hand, reason):
    with pytest.raises(UserError, match=reason):
        load_urdf(make(hands={'hand': hand}))
