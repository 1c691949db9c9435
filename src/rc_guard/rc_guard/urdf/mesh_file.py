"""Reads a mesh file with trimesh, and refuses what trimesh would read in part or without end."""

import codecs
import io
import re
import warnings
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_guard.urdf.xml_file import check_file, read_xml

MAX_BYTES = 100_000_000
# COLLADA's nodes may repeat each other, so a small file can describe an endless scene.
MAX_ELEMENTS = 50_000
MAX_FACE_BYTES = 30_000_000

_STL_HEADER, _STL_FACE = 84, 50  # bytes
_SHAPELESS = ('library_images', 'library_effects', 'library_materials', 'bind_material', 'extra')
_UNREAD = ('lookat', 'skew', 'instance_controller', 'convex_mesh', 'spline', 'ph')


def read_vertices(path: Path) -> Vector:
    """Read a mesh's vertices as ROS places them, which ignores a COLLADA file's up axis."""
    check_file(path, MAX_BYTES)
    readers = {'.stl': _stl_vertices, '.obj': _obj_vertices, '.dae': _dae_vertices}
    try:
        if path.suffix.lower() not in readers:
            raise ValueError('only STL, OBJ and DAE are read, so export it as one of those')
        with path.open('rb') as file:
            if re.match(rb'version \S+\s+oid sha256:', file.read(200)):
                raise ValueError('it is a pointer of Git LFS: run `git lfs pull`')
        vertices = readers[path.suffix.lower()](path)
        if not np.isfinite(vertices).all():
            raise ValueError('it has a vertex that is not a number')
    except OSError as error:
        raise UserError(f'{path}: {error.strerror}') from None
    except RecursionError:
        raise UserError(f'{path}: not a readable mesh: it is nested too deeply') from None
    except ValueError as error:
        raise UserError(f'{path}: not a readable mesh: {error}') from None
    return vertices


def _load(data: bytes, kind: str) -> Vector:
    # Here, because it is slow to import, and a shape without a mesh does not need it.
    import trimesh

    try:
        with warnings.catch_warnings():
            # NumPy 1 only warns when it stops at a word that is not a number.
            warnings.filterwarnings('error', 'string or file could not be read to its end')
            # The defaults would drop broken parts, and vertices that are not finite or in no face.
            scene = trimesh.load_scene(
                io.BytesIO(data), kind, process=False, ignore_broken=False, maintain_order=True
            )
        placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
        parts = [
            trimesh.transform_points(scene.geometry[name].vertices, placement)
            for placement, name in placed
            if isinstance(scene.geometry[name], trimesh.Trimesh)
        ]
    except Exception as error:  # the readers raise errors of many kinds for a damaged file
        raise ValueError(f'it is damaged ({str(error)[:200]})') from error
    if sum(map(len, parts)) < 3:
        raise ValueError('it has no triangle')
    return np.concatenate(parts)


def _stl_vertices(path: Path) -> Vector:
    data = path.read_bytes()
    # By its length, since many a binary file also begins with "solid".
    length = _STL_HEADER + _STL_FACE * int.from_bytes(data[_STL_HEADER - 4 : _STL_HEADER], 'little')
    if len(data) >= length + _STL_FACE:
        raise ValueError('it is longer than its header says')
    if len(data) >= length:
        return _load(data[:length], 'stl')
    # trimesh would drop a last solid that has no end.
    if b'endsolid' not in data.lower().rpartition(b'facet')[2]:
        raise ValueError('it is cut short, or is not STL')
    return _load(data, 'stl')


def _obj_vertices(path: Path) -> Vector:
    # Only vertices and faces: trimesh copies the mesh for each material, and misses indented lines.
    text = path.read_bytes().removeprefix(codecs.BOM_UTF8).replace(b'\\\n', b' ')
    lines = [b' '.join(line.split()) for line in text.splitlines()]
    lines = [line for line in lines if line.startswith((b'v ', b'f '))]
    # OBJ marks no end, but faces follow their vertices.
    if lines and lines[-1].startswith(b'v '):
        raise ValueError('it is cut short: its last vertices have no faces')
    vertices = _load(re.sub(rb'/\S*', b'', b'\n'.join(lines)), 'obj')
    if vertices.shape != (sum(line.startswith(b'v ') for line in lines), 3):
        raise ValueError('it has a vertex that is not three numbers')
    return vertices


def _dae_vertices(path: Path) -> Vector:
    root = read_xml(path, MAX_BYTES)
    by_url = {f'#{element.get("id")}': element for element in root.iter()}
    _check_scene(root, by_url)
    _check_faces(root)
    # pycollada would move such a vertex to 0.
    positions = root.iterfind('.//{*}input[@semantic="POSITION"]')
    for source in {_linked(each, 'source', by_url) for each in positions}:
        if 'nan' in source.findtext('{*}float_array', '').lower():
            raise ValueError('it has a vertex that is not a number')
    # A broken material says nothing of the shape, so it must not refuse the file.
    for element in list(root.iter()):
        element[:] = [child for child in element if _tag(child) not in _SHAPELESS]
    unit = root.find('{*}asset/{*}unit')
    metres = 1.0 if unit is None else float(unit.get('meter', 1))
    if not metres > 0:
        raise ValueError('its unit is not a length above 0 m')
    return _load(ElementTree.tostring(root), 'dae') * metres


def _check_scene(root: Element, by_url: dict[str, Element]) -> None:
    """Refuse a scene that is too large with its repeats, or has parts that trimesh skips."""
    shown = root.find('{*}scene/{*}instance_visual_scene')
    if shown is None:
        raise ValueError('it has no scene')
    scene = _linked(shown, 'url', by_url)
    if any(_tag(part).startswith('instance_') for part in scene):
        raise ValueError('its scene has a part outside any <node>')
    # pycollada also follows the links of nodes that are never shown.
    pending = root.findall('{*}library_visual_scenes') + root.findall('{*}library_nodes')
    elements = face_bytes = 0
    while pending:
        for part in pending.pop():
            tag = _tag(part)
            if tag in _UNREAD:
                raise ValueError(f'<{tag}> is not supported: export it as STL')
            if tag in ('instance_node', 'instance_geometry'):
                pending.append(_linked(part, 'url', by_url))
            elif tag == 'p':
                face_bytes += len(part.text or '')
            else:
                pending.append(part)
            elements += 1
            if elements > MAX_ELEMENTS:
                raise ValueError(f'its scene has over {MAX_ELEMENTS:,} elements')
            if face_bytes > MAX_FACE_BYTES:
                raise ValueError(f'its scene has over {MAX_FACE_BYTES / 1e6:g} MB of faces')


def _check_faces(root: Element) -> None:
    """Refuse lists of faces of which pycollada would read only the beginning."""
    for faces in root.findall('.//{*}triangles') + root.findall('.//{*}polylist'):
        if len(faces.findall('{*}p')) > 1:
            raise ValueError(f'a <{_tag(faces)}> has more than one <p>')
    for faces in root.iterfind('.//{*}polylist'):
        offsets = [int(each.get('offset', 0)) for each in faces.iterfind('{*}input')]
        corners = sum(map(int, faces.findtext('{*}vcount', '').split()))
        if corners * (max(offsets, default=0) + 1) != len(faces.findtext('{*}p', '').split()):
            raise ValueError('a <polylist> has other faces than its <vcount> says')


def _linked(element: Element, attribute: str, by_url: dict[str, Element]) -> Element:
    url = element.get(attribute, '')
    if url not in by_url:
        raise ValueError(f'it lacks {url[:60]!r}, which its <{_tag(element)}> names')
    return by_url[url]


def _tag(element: Element) -> str:
    return element.tag.rpartition('}')[2]
