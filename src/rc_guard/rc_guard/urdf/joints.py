"""Rewrites a URDF's joints so that each is an embodiment's joint, follows one, or is fixed."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from scipy.spatial.transform import Rotation

from rc_core.embodiment import Embodiment, Vector
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_core.workspace import ShapeSource
from rc_guard.urdf.document import Document, child_of, parent_of
from rc_guard.urdf.xml_file import numbers, spelled

_ONE_AXIS = ('revolute', 'continuous', 'prismatic')
_TYPES = (*_ONE_AXIS, 'fixed', 'floating', 'planar')


@dataclass(frozen=True)
class Motion:
    """Gives a joint's position: `offset`, plus `factor` times its leader's if it has one."""

    leader: str | None
    offset: float = 0.0
    factor: float = 1.0


class JointRewriter:
    """Rewrites the joints of one URDF, and notes which of them follow others."""

    def __init__(self, document: Document, robot: Embodiment, shape: ShapeSource) -> None:
        self._joints, self._shape = document.joints, shape
        movable = [name for name, joint in self._joints.items() if joint.get('type') != 'fixed']
        self._driven = _driven_joints(document, robot, shape)
        for name in shape.fixed_joints:
            if name not in movable:
                raise UserError(f'shape.fixed_joints: {unknown("movable joint", name, movable)}')
            if name in self._driven:
                raise UserError(f'shape.fixed_joints: {name} is a joint of the embodiment')
        self.followers: dict[str, Motion] = {}  # by the names in the rewritten joints

    def rewrite_all(self, solid_links: Collection[str]) -> list[Element]:
        """`solid_links` are the links that have solids. A joint that moves none needs no value."""
        carrying = set(solid_links)
        for joint in reversed(self._joints.values()):
            if child_of(joint) in carrying:
                carrying.add(parent_of(joint))
        rewritten, lacking = [], {}
        for name, joint in self._joints.items():
            try:
                motion = self._motion(name)
                if motion.leader and motion.leader not in self._driven:
                    if child_of(joint) in carrying:
                        lacking[motion.leader] = 0.0
                    motion = Motion(None)
                rewritten.append(self._rewrite(joint, motion))
            except UserError as error:
                raise UserError(f'the joint {name}: {error}') from None
        if lacking:
            raise UserError(
                f'the embodiment lacks these movable joints: {", ".join(lacking)}. Give each a '
                '<mimic> tag if it follows another joint, or else the position at which it stays, '
                f'as `fixed_joints: {{{next(iter(lacking))}: POSITION}}` under `shape`'
            )
        return rewritten

    def _motion(self, name: str) -> Motion:
        """Follow a chain of <mimic> tags to its end."""
        offset, factor = 0.0, 1.0
        for _ in self._joints:
            joint = self._joints[name]
            if joint.get('type') == 'fixed' or name in self._shape.fixed_joints:
                return Motion(None, offset + factor * self._shape.fixed_joints.get(name, 0.0))
            mimic = joint.find('mimic')
            if mimic is None or name in self._driven:
                return Motion(name, offset, factor)
            offset += factor * numbers(mimic, 'offset', 0).item()
            factor *= numbers(mimic, 'multiplier', 1).item()
            name = mimic.get('joint', '')
            if name not in self._joints:
                raise UserError(f'it mimics an {unknown("joint", name, self._joints)}')
        raise UserError('its <mimic> tags form a loop')

    def _rewrite(self, joint: Element, motion: Motion) -> Element:
        name, kind = joint.attrib['name'], joint.get('type', '')
        if kind not in _TYPES:
            raise UserError(unknown('type', kind, _TYPES))
        if kind not in _ONE_AXIS and motion != Motion(None):
            raise UserError(f'a {kind} joint can only be fixed, at 0')
        position = numbers(joint.find('origin'), 'xyz', 0, 0, 0)
        angles = numbers(joint.find('origin'), 'rpy', 0, 0, 0)
        # No name of an embodiment's joint has a space, so none can equal this one.
        rewritten = Element('joint', name=f'urdf {name}', type='fixed')
        if motion.leader:
            self._set_motion(rewritten, joint, motion)
        elif motion.offset and kind == 'prismatic':
            position += Rotation.from_euler('xyz', angles).apply(_axis(joint) * motion.offset)
        elif motion.offset:
            angles = _turned(angles, _axis(joint) * motion.offset)
        SubElement(rewritten, 'parent', link=parent_of(joint))
        SubElement(rewritten, 'child', link=child_of(joint))
        SubElement(rewritten, 'origin', xyz=spelled(position), rpy=spelled(angles))
        return rewritten

    def _set_motion(self, rewritten: Element, joint: Element, motion: Motion) -> None:
        leader = self._driven[str(motion.leader)]
        ends = self._shape.grippers.get(leader)
        # A shape's gripper opens as its joint's position rises, so one that closes is reversed.
        sign = -1.0 if ends and ends.closed > ends.open else 1.0
        rewritten.set('type', 'prismatic' if joint.get('type') == 'prismatic' else 'revolute')
        if motion.leader != joint.get('name'):
            SubElement(rewritten, 'axis', xyz=spelled(_axis(joint)))
            follower = Motion(leader, motion.offset, sign * motion.factor)
            self.followers[rewritten.attrib['name']] = follower
            return
        rewritten.set('name', leader)
        SubElement(rewritten, 'axis', xyz=spelled(sign * _axis(joint)))
        lower, upper = _limits(joint)
        if ends:
            _check_ends(leader, (ends.closed, ends.open), lower, upper)
            lower, upper = sign * ends.closed, sign * ends.open
        if lower < upper:
            SubElement(rewritten, 'limit', lower=repr(lower), upper=repr(upper))


def _driven_joints(document: Document, robot: Embodiment, shape: ShapeSource) -> dict[str, str]:
    """Give the embodiment's name for each of the URDF's joints that it drives."""
    names = [joint.name for joint in robot.joints if joint.kind != 'base']
    grippers = [joint.name for joint in robot.joints if joint.kind == 'gripper']
    for name in shape.joint_names:
        if name not in names:
            raise UserError(f'shape.joint_names: {unknown("joint", name, names)}')
    for name in shape.grippers:
        if name not in grippers:
            raise UserError(f'shape.grippers: {name} is not a joint of kind gripper')

    movable = [name for name, joint in document.joints.items() if joint.get('type') in _ONE_AXIS]
    driven: dict[str, str] = {}
    for name in names:
        own = shape.joint_names.get(name, name)
        if own not in movable:
            raise UserError(
                f'it has no movable joint {own!r}, only {", ".join(movable) or "fixed ones"}. It '
                'must describe the whole robot; if it names this joint otherwise, add '
                f'`joint_names: {{{name}: ITS_NAME}}` under `shape`'
            )
        if own in driven:
            raise UserError(f'shape.joint_names: {driven[own]} and {name} are both {own}')
        if name in grippers and name not in shape.grippers:
            raise UserError(
                f'give the positions of {own} under `shape`, as '
                f'`grippers: {{{name}: {{closed: ..., open: ...}}}}`'
            )
        driven[own] = name
    return driven


def _limits(joint: Element) -> tuple[float, float]:
    limit = None if joint.get('type') == 'continuous' else joint.find('limit')
    return numbers(limit, 'lower', 0).item(), numbers(limit, 'upper', 0).item()


def _check_ends(name: str, ends: tuple[float, float], lower: float, upper: float) -> None:
    # A maker's limits are often a little short of what its gripper reports.
    slack = (upper - lower) / 4
    if lower < upper and not lower - slack <= min(ends) < max(ends) <= upper + slack:
        raise UserError(
            f'shape.grippers.{name} is far outside its limits, {lower:g} to {upper:g}: '
            "give the joint's own positions, in radians or metres"
        )


def _axis(joint: Element) -> Vector:
    axis = numbers(joint.find('axis'), 'xyz', 1, 0, 0)
    if not axis.any():
        raise UserError('its axis has no direction')
    return axis / np.linalg.norm(axis)


def _turned(angles: Vector, turn: Vector) -> Vector:
    rotation = Rotation.from_euler('xyz', angles) * Rotation.from_rotvec(turn)
    # At a pitch of 90 degrees many angles are right, and any of them will do.
    with warnings.catch_warnings(action='ignore', category=UserWarning):
        return rotation.as_euler('xyz')
