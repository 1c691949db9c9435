"""Reads a URDF's links and joints, and checks that they form one tree."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

from rc_core.errors import UserError
from rc_guard.urdf.xml_file import read_xml

MAX_BYTES = 5_000_000
MAX_LINKS = 500


@dataclass(frozen=True)
class Document:
    """Holds a URDF's links and joints by name. Its other tags say nothing of the shape."""

    links: dict[str, Element]
    joints: dict[str, Element]  # each after the joint that carries its parent link
    root: str


def parent_of(joint: Element) -> str:
    return _link_name(joint, 'parent')


def child_of(joint: Element) -> str:
    return _link_name(joint, 'child')


def _link_name(joint: Element, tag: str) -> str:
    element = joint.find(tag)
    return '' if element is None else element.get('link', '')


def read_document(path: Path) -> Document:
    robot = read_xml(path, MAX_BYTES)
    if _has_macros(robot):
        expand = shlex.join(['xacro', str(path), '-o', str(path.with_name('expanded.urdf'))])
        raise UserError(
            f'{path} is a xacro file. Run `{expand}`, adding the arguments that your robot is '
            'launched with, and name the result instead'
        )
    try:
        if robot.tag != 'robot':
            raise UserError(f'it begins with <{robot.tag}>, where a URDF begins with <robot>')
        return _as_tree(_by_name(robot, 'link'), _by_name(robot, 'joint'))
    except UserError as error:
        raise UserError(f'{path}: {error}') from None


def _has_macros(robot: Element) -> bool:
    if any('xacro' in element.tag for element in robot.iter()):
        return True
    links_and_joints = [*robot.findall('link'), *robot.findall('joint')]
    parts = [part for top in links_and_joints for part in top.iter()]
    return any('${' in value or '$(' in value for part in parts for value in part.attrib.values())


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    elements = robot.findall(tag)
    if not 0 < len(elements) <= MAX_LINKS:
        raise UserError(f'it has {len(elements)} {tag}s, and must have from 1 to {MAX_LINKS}')
    found = {}
    for element in elements:
        name = element.get('name')
        if not name:
            raise UserError(f'a <{tag}> has no name')
        if name in found:
            raise UserError(f'two {tag}s are named {name!r}')
        found[name] = element
    return found


def _as_tree(links: dict[str, Element], joints: dict[str, Element]) -> Document:
    carried = set()
    for name, joint in joints.items():
        for link in (parent_of(joint), child_of(joint)):
            if link not in links:
                raise UserError(f'the joint {name} names a link {link!r}, which does not exist')
        if child_of(joint) in carried:
            raise UserError(f'the link {child_of(joint)} is the child of two joints')
        carried.add(child_of(joint))
    roots = [name for name in links if name not in carried]
    if len(roots) > 1:
        raise UserError(f'no joint connects the links {roots[0]} and {roots[1]}')

    reached, ordered = list(roots), {}
    for link in reached:
        for name, joint in joints.items():
            if parent_of(joint) == link:
                ordered[name] = joint
                reached.append(child_of(joint))
    if len(ordered) < len(joints):
        apart = ', '.join(name for name in joints if name not in ordered)
        raise UserError(f'these joints form a loop, or hang from one: {apart}')
    return Document(links, ordered, roots[0])
