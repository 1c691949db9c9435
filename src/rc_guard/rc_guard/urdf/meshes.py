"""Finds the mesh files that a URDF names, and reads the corners of their convex hulls."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_guard.urdf.collada import collada_vertices
from rc_guard.urdf.xml_file import check_file, read_xml

MAX_BYTES = 100_000_000
_STL_HEADER = 84
_STL_FACE = np.dtype([('normal', '<f4', 3), ('corners', '<f4', (3, 3)), ('attribute', '<u2')])
# A flat mesh has no hull, so each of its vertices becomes a solid of this size, in metres.
_THICKNESS = 0.0005


def find_mesh(filename: str, urdf: Path, packages: Mapping[str, Path]) -> Path:
    scheme, _, rest = filename.rpartition('://')
    if scheme in ('', 'file'):
        candidates = [urdf.parent / rest, urdf.parent / unquote(rest)]
        # Makers expand their files on their own computers, with the paths of their install spaces.
        if installed := re.fullmatch(r'/.*/share/([^/]+)/(.*)', rest):
            folders = _package_folders(installed[1], urdf, packages)
            candidates += [folder / installed[2] for folder in folders]
    elif scheme == 'package':
        package, _, inside = rest.lstrip('/').partition('/')
        folders = _package_folders(package, urdf, packages)
        candidates = [folder / inside.lstrip('/') for folder in folders]
        if not candidates:
            raise UserError(
                f'the package of {filename} was not found: source its ROS workspace, or give its '
                f'folder as `packages: {{{package}: FOLDER}}` under `shape`'
            )
    else:
        raise UserError(f'{filename}: a mesh must be a file on this computer')
    return next(filter(os.path.exists, candidates), candidates[0])


def _package_folders(package: str, urdf: Path, packages: Mapping[str, Path]) -> Iterator[Path]:
    if package in packages:
        yield urdf.parent / packages[package].expanduser()
        return
    for folder in urdf.resolve().parents:
        if _package_name(folder) == package:
            yield folder
        if (folder / package).is_dir():
            yield folder / package
    for prefix in os.environ.get('AMENT_PREFIX_PATH', '').split(os.pathsep):
        if prefix and Path(prefix, 'share', package).is_dir():
            yield Path(prefix, 'share', package)


def _package_name(folder: Path) -> str:
    """Give the name of the ROS package in this folder, which a clone's folder often lacks."""
    try:
        return read_xml(folder / 'package.xml', MAX_BYTES).findtext('name', '').strip()
    except UserError:
        return ''


def read_vertices(path: Path) -> Vector:
    """Read a mesh's vertices. MuJoCo itself reads neither ASCII STL nor COLLADA."""
    check_file(path, MAX_BYTES)
    kind = path.suffix.lower()
    try:
        if kind == '.stl':
            vertices = _stl_vertices(path.read_bytes())
        elif kind == '.obj':
            vertices = _listed_vertices(b'v', path.read_bytes())
        elif kind == '.dae':
            vertices = collada_vertices(read_xml(path, MAX_BYTES))
        else:
            raise ValueError('only STL, OBJ and DAE are read, so export it as one of those')
        if len(vertices) < 3 or not np.isfinite(vertices).all():
            raise ValueError('it has no triangle, or a vertex that is not a number')
    except OSError as error:
        raise UserError(f'{path}: {error.strerror}') from None
    except (ValueError, LookupError) as error:
        raise UserError(f'{path}: not a readable mesh: {error}') from None
    return vertices


def _stl_vertices(data: bytes) -> Vector:
    # By its length, since many a binary file also begins with "solid".
    faces = int.from_bytes(data[_STL_HEADER - 4 : _STL_HEADER], 'little')
    if len(data) >= _STL_HEADER + faces * _STL_FACE.itemsize:
        corners = np.frombuffer(data, _STL_FACE, faces, _STL_HEADER)['corners']
        return corners.reshape(-1, 3).astype(np.float64)
    if b'endsolid' not in data.lower().rpartition(b'endfacet')[2]:
        raise ValueError('it is cut short, or is not STL. If it comes from git, run `git lfs pull`')
    return _listed_vertices(b'vertex', data.lower())


def _listed_vertices(keyword: bytes, data: bytes) -> Vector:
    rows = re.findall(rb'(?<![^\s\xbf])' + keyword + rb'[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)', data)
    return np.array(rows, dtype=np.float64).reshape(-1, 3)


def hull_corners(vertices: Vector) -> Vector:
    """Keep the vertices that span the convex hull, which therefore encloses the whole mesh."""
    try:
        hull = ConvexHull(vertices)
        if hull.volume > hull.area * _THICKNESS / 10:
            return vertices[hull.vertices]
    except QhullError:
        pass
    offsets = np.vstack([np.eye(3), -np.eye(3)]) * _THICKNESS
    thickened = (vertices[:, None] + offsets).reshape(-1, 3)
    corners: Vector = thickened[ConvexHull(thickened).vertices]
    return corners
