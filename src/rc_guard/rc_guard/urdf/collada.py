"""Reads the vertices of a COLLADA (.dae) mesh, placed as ROS places them."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from rc_core.embodiment import Vector
from rc_guard.urdf.xml_file import numbers

# Nodes may repeat each other, so a small file can describe an endless scene.
MAX_NODES = 10_000
MAX_VERTICES = 5_000_000


def collada_vertices(root: Element) -> Vector:
    """Give every vertex of the scene in metres. Like ROS, this ignores the file's up axis."""
    by_url = {f'#{element.get("id")}': element for element in root.iter()}
    parts, count = [np.empty((0, 3))], 0
    for geometry, placement in _geometries(root, by_url):
        positions = _one(geometry, '{*}mesh/{*}vertices/{*}input[@semantic="POSITION"]')
        source = by_url[positions.attrib['source']]
        points = _values(_one(source, '{*}float_array')).reshape(-1, 3)[_used_vertices(geometry)]
        parts.append(points @ placement[:3, :3].T + placement[:3, 3])
        count += len(points)
        if count > MAX_VERTICES:
            raise ValueError(f'it has over {MAX_VERTICES:,} vertices')
    vertices: Vector = np.concatenate(parts) * numbers(root.find('{*}asset/{*}unit'), 'meter', 1)
    return vertices


def _geometries(root: Element, by_url: dict[str, Element]) -> Iterator[tuple[Element, Vector]]:
    scene = by_url[_one(root, '{*}scene/{*}instance_visual_scene').attrib['url']]
    nodes = [(scene, np.eye(4))]
    for node, placement in nodes:
        for part in node:
            tag = part.tag.rpartition('}')[2]
            if tag in ('matrix', 'translate', 'rotate', 'scale'):
                placement = placement @ _transform(tag, _values(part))
            elif tag == 'node':
                nodes.append((part, placement))
            elif tag == 'instance_node':
                nodes.append((by_url[part.attrib['url']], placement))
            elif tag == 'instance_geometry':
                yield by_url[part.attrib['url']], placement
            elif tag in ('lookat', 'skew', 'instance_controller'):
                raise ValueError(f'<{tag}> is not supported: export it as STL')
        if len(nodes) > MAX_NODES:
            raise ValueError(f'it has over {MAX_NODES:,} nodes')


def _used_vertices(geometry: Element) -> list[int]:
    """List the vertices that belong to faces. Some files also carry those of other links."""
    used: set[int] = set()
    for faces in geometry.findall('{*}mesh/*[{*}p]'):
        stride = 1 + max(int(each.get('offset', 0)) for each in faces.findall('{*}input'))
        offset = int(_one(faces, '{*}input[@semantic="VERTEX"]').get('offset', 0))
        for indices in faces.findall('.//{*}p'):
            used.update(map(int, (indices.text or '').split()[offset::stride]))
    return sorted(used)


def _transform(tag: str, values: Vector) -> Vector:
    matrix = np.eye(4)
    if tag == 'matrix':
        matrix[:] = values.reshape(4, 4)
    elif tag == 'translate':
        matrix[:3, 3] = values
    elif tag == 'scale':
        matrix[:3, :3] = np.diag(values)
    elif values[3]:
        axis = values[:3] / np.linalg.norm(values[:3])
        matrix[:3, :3] = Rotation.from_rotvec(axis * values[3], degrees=True).as_matrix()
    return matrix


def _one(element: Element, path: str) -> Element:
    found = element.find(path)
    if found is None:
        raise ValueError(f'it lacks {path.replace("{*}", "")}')
    return found


def _values(element: Element) -> Vector:
    return np.array((element.text or '').split(), dtype=np.float64)
