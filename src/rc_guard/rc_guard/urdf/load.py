"""Turns a robot's URDF into a MuJoCo spec that follows the rules of `shape.load_spec`."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from rc_core.embodiment import Embodiment
from rc_core.errors import UserError
from rc_core.hands import hands_of
from rc_core.models import unknown
from rc_core.workspace import ShapeSource, UrdfHand
from rc_guard.engine import mujoco
from rc_guard.outlines import outlines
from rc_guard.urdf.document import Document, read_document
from rc_guard.urdf.joints import JointRewriter
from rc_guard.urdf.links import LinkRewriter

_COMPILER = {
    'fusestatic': 'false',  # so that messages can name the link that touches
    # Only the shape is used, but MuJoCo wants a mass on whatever moves.
    'inertiafromgeom': 'false',
    'boundmass': '1',
    'boundinertia': '1',
}
_MAX_HOVER = 0.01  # m between a standing robot's lowest fixed solid and its surface


@dataclass(frozen=True)
class Loaded:
    """Holds a URDF's spec, with warnings of what it lacks."""

    spec: mujoco.MjSpec
    warnings: list[str]  # the parts of the robot that have no solid, in words


def load_urdf(robot: Embodiment) -> Loaded:
    shape = robot.shape
    assert shape
    assert shape.urdf
    hands_of(robot)  # refuses hands whose joints are not the embodiment's
    document = read_document(shape.urdf)
    try:
        return _load(document, shape.urdf, robot, shape)
    except UserError as error:
        raise UserError(f'{shape.urdf}: {error}') from None


def _load(document: Document, path: Path, robot: Embodiment, shape: ShapeSource) -> Loaded:
    joints, links = JointRewriter(document, robot, shape), LinkRewriter(path, shape)
    rewritten = Element('robot', name=robot.name)
    SubElement(SubElement(rewritten, 'mujoco'), 'compiler', _COMPILER)
    rewritten.extend([links.rewrite(link) for link in document.links.values()])
    solid_links = [link.attrib['name'] for link in rewritten.findall('link[collision]')]
    rewritten.extend(joints.rewrite_all(solid_links))
    try:
        spec = mujoco.MjSpec.from_string(tostring(rewritten, 'unicode'))
        for mesh in spec.meshes:
            mesh.file = ''
            mesh.uservert = links.hulls[mesh.name].ravel().tolist()
        for name, motion in joints.followers.items():
            equality = spec.add_equality(
                type=mujoco.mjtEq.mjEQ_JOINT, name1=name, name2=motion.leader
            )
            equality.data[:5] = motion.offset, motion.factor, 0, 0, 0
        for name, hand in shape.hands.items():
            if hand.link not in document.links:
                raise UserError(f'shape.hands.{name}: {unknown("link", hand.link, document.links)}')
            spec.body(hand.link).add_site(name=name)
        model = spec.compile()
    except ValueError as error:
        raise UserError(f'MuJoCo cannot read it: {" ".join(str(error).split())}') from None
    if not model.body_weldid[model.geom_bodyid].any():
        raise UserError('none of its moving links has collision geometry')
    for name, hand in shape.hands.items():
        _check_hand(model, name, hand)
    if shape.stands_on_surface:
        _check_standing(model, document.root, shape.surface.height)
    return Loaded(spec, links.warnings)


def _check_hand(model: mujoco.MjModel, name: str, hand: UrdfHand) -> None:
    """Refuse joints that do not carry the hand, and a linkage, which the solver cannot follow."""
    above, body = [], model.site(name).bodyid[0]
    while body:
        above += [model.joint(j).name for j in range(model.njnt) if model.jnt_bodyid[j] == body]
        body = model.body_parentid[body]
    if any(model.joint(follower).name in above for follower in model.eq_obj1id):
        raise UserError(
            f'shape.hands.{name}: a joint with a <mimic> tag moves {hand.link}, and poses cannot '
            'be solved through one: name a link before it'
        )
    for joint in hand.joints:
        if joint not in above:
            raise UserError(f'shape.hands.{name}: {joint} does not move the link {hand.link}')


def _check_standing(model: mujoco.MjModel, root: str, height: float) -> None:
    """Refuse a base that hovers, as a `world` link on the floor would make it."""
    fixed = model.body_weldid[model.geom_bodyid] == 0
    solids = compress(outlines(model, model.qpos0), fixed)
    lowest = min((points[:, 2].min() for points in solids), default=height)
    if lowest > height + _MAX_HOVER:
        raise UserError(
            f'the robot is to stand on its surface, but its base is {lowest:.3f} m above the root '
            f'link, {root}: add `surface: {{height: {lowest:.3f}}}` under `shape`'
        )
