"""Builds the MuJoCo model: a rig's robot, with a table, a cube, a target and cameras."""

from collections.abc import Iterable

from rc_sim.engine import mujoco
from rc_sim.rig import IMAGE_HEIGHT, IMAGE_WIDTH, Rig
from rc_sim.views import add_view

TIMESTEP = 1 / 240

# Contact bits. Robot geoms meet the table and the cube, and never each other.
ROBOT = 1
_CUBE = 2

_Triple = tuple[float, float, float]


def build_spec(rig: Rig, cameras: Iterable[str] = ()) -> mujoco.MjSpec:
    spec = mujoco.MjSpec.from_file(str(rig.model))
    for geom in spec.geoms:
        geom.contype, geom.conaffinity = ROBOT, 0
    _add_furniture(spec, rig)
    _add_objects(spec, rig)
    _add_view(spec, rig, cameras)
    for geom in spec.geoms:
        # By default a light cube would sink into the fingers that squeeze it.
        geom.solref = (0.01, 1)
        geom.solimp = (0.98, 0.995, 0.001, 0.5, 2)
    spec.option.timestep = TIMESTEP
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # MuJoCo's advice against objects creeping out of a grasp.
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 10
    spec.option.noslip_iterations = 2
    return spec


def _add_furniture(spec: mujoco.MjSpec, rig: Rig) -> None:
    far = rig.reach[1]
    aside = max(arm.pivot[1] for arm in rig.arms)
    table = spec.worldbody.add_geom(
        name='table',
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=(4 * far, 4 * far, 4 * far),
        rgba=(0.8, 0.74, 0.64, 1),
        friction=(0.6, 0.005, 0.0001),
        priority=1,
        contype=0,
        conaffinity=ROBOT | _CUBE,
    )
    wall = _add_scenery(spec, (-far, 0, 2 * far), (0.01, 15 * far, 2 * far), (0.7, 0.77, 0.88))
    mat = _add_scenery(
        spec, (0.65 * far, 0, -0.0009), (0.95 * far, 1.1 * far + aside, 0.001), (0.42, 0.45, 0.5)
    )
    floor = _add_scenery(spec, (0, 0, -3 * far), (25 * far, 25 * far, 0.01), (0.42, 0.44, 0.48))
    if rig.standing:
        table.type, table.size = mujoco.mjtGeom.mjGEOM_BOX, (far, 2 * far, 0.04)
        table.pos = (rig.standing.table_edge + far, 0, -0.04)
        mat.pos[0], mat.size[0] = table.pos[0], 0.95 * far
        floor.type, floor.conaffinity = mujoco.mjtGeom.mjGEOM_PLANE, _CUBE
        floor.pos[2] = -rig.standing.table_height
        wall.pos[0], wall.size[2] = -10 * far, 8 * far


def _add_scenery(
    spec: mujoco.MjSpec, position: _Triple, size: _Triple, colour: _Triple
) -> mujoco.MjsGeom:
    return spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX,
        pos=position,
        size=size,
        rgba=(*colour, 1),
        contype=0,
        conaffinity=0,
    )


def _add_objects(spec: mujoco.MjSpec, rig: Rig) -> None:
    half = rig.cube_side / 2
    # The cube's resting place in the model is out of the arm's reach and the camera's view.
    cube = spec.worldbody.add_body(name='cube', pos=(10 * rig.reach[1], 0, half))
    cube.add_freejoint(name='cube')
    cube.add_geom(
        name='cube',
        type=mujoco.mjtGeom.mjGEOM_BOX,
        size=(half, half, half),
        density=700,
        rgba=(0.92, 0.13, 0.11, 1),
        contype=_CUBE,
        conaffinity=ROBOT,
    )
    spec.worldbody.add_body(name='target', mocap=True).add_geom(
        type=mujoco.mjtGeom.mjGEOM_CYLINDER,
        size=(rig.target_radius, 0.0004, 0),
        rgba=(0.15, 0.75, 0.3, 1),
        contype=0,
        conaffinity=0,
    )


def _add_view(spec: mujoco.MjSpec, rig: Rig, cameras: Iterable[str]) -> None:
    for camera in spec.cameras:
        camera.name = camera.name.removesuffix('_camera')
    for name in (rig.camera.name, *cameras):
        add_view(spec, rig, name)
    # So far away that it lights the whole table evenly.
    spec.worldbody.add_light(
        pos=(5, -6, 14), dir=(-5, 6, -14), diffuse=(0.55, 0.54, 0.52), specular=(0, 0, 0)
    )
    visual = spec.visual
    visual.headlight.ambient = (0.33, 0.33, 0.35)
    visual.headlight.diffuse = (0.25, 0.25, 0.25)
    visual.headlight.specular = (0, 0, 0)
    visual.global_.offwidth, visual.global_.offheight = IMAGE_WIDTH, IMAGE_HEIGHT
    # Shadows and multisampling each cost several times the rest of a frame on a CPU.
    visual.quality.shadowsize = 0
    visual.quality.offsamples = 0
    visual.quality.numslices, visual.quality.numquads = 24, 1
    visual.map.znear, visual.map.zfar = 0.005, 10
    spec.stat.extent = 1
