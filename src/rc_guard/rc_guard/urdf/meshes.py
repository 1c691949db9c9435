"""Finds the mesh files that a URDF names, and the corners of their convex hulls."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_guard.urdf.xml_file import read_xml

_MAX_PACKAGE_XML_BYTES = 1_000_000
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
        package = read_xml(folder / 'package.xml', _MAX_PACKAGE_XML_BYTES)
    except UserError:
        return ''
    return package.findtext('name', '').strip()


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
