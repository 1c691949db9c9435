"""Rewrites a URDF's links so that each holds only its solids, in a form that MuJoCo reads."""

from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_core.workspace import ShapeSource
from rc_guard.urdf.mesh_file import read_vertices
from rc_guard.urdf.meshes import find_mesh, hull_corners
from rc_guard.urdf.xml_file import numbers, spelled

MAX_SOLIDS = 1000
MAX_SIZE = 5.0  # m; a larger solid is in millimetres

# Each primitive's attributes, and how many numbers they hold.
_PRIMITIVES = {
    'box': {'size': 3},
    'sphere': {'radius': 1},
    'cylinder': {'radius': 1, 'length': 1},
    'capsule': {'radius': 1, 'length': 1},
}


class LinkRewriter:
    """Rewrites the links of one URDF, and collects their convex hulls and warnings."""

    def __init__(self, urdf: Path, shape: ShapeSource) -> None:
        self._urdf, self._packages = urdf, shape.packages
        self._corners = cache(self._read_corners)
        self._solids = 0
        self.hulls: dict[str, Vector] = {}  # by the name of the mesh in the rewritten links
        self.warnings: list[str] = []

    def rewrite(self, link: Element) -> Element:
        """Keep a link's collision geometry, or its visual geometry if it has no other."""
        name = link.attrib['name']
        rewritten = Element('link', name=name)
        try:
            rewritten.extend([self._solid(part) for part in link.findall('collision')])
        except UserError as error:
            raise UserError(f'the link {name}: {error}') from None
        if link.find('collision') is None:
            for part in link.findall('visual'):
                try:
                    rewritten.append(self._solid(part))
                except UserError as error:
                    self.warnings.append(
                        f'the link {name} has no collision geometry, and its visual geometry '
                        f'cannot stand in: {error}'
                    )
        if self._solids > MAX_SOLIDS:
            raise UserError(f'it has over {MAX_SOLIDS} solids')
        return rewritten

    def _solid(self, part: Element) -> Element:
        self._solids += 1
        forms = part.findall('geometry/*')
        if len(forms) != 1:
            raise UserError(f'a <{part.tag}> must have one <geometry> with one solid in it')
        (form,) = forms
        solid = Element('collision')
        origin = part.find('origin')
        position, angles = numbers(origin, 'xyz', 0, 0, 0), numbers(origin, 'rpy', 0, 0, 0)
        SubElement(solid, 'origin', xyz=spelled(position), rpy=spelled(angles))
        geometry = SubElement(solid, 'geometry')
        if form.tag == 'mesh':
            SubElement(geometry, 'mesh', filename=f'{self._add_hull(form)}.stl')
        elif form.tag in _PRIMITIVES:
            SubElement(geometry, form.tag, _sizes(form))
        else:
            raise UserError(f'<{form.tag}> is not one of mesh, {", ".join(_PRIMITIVES)}')
        return solid

    def _add_hull(self, mesh: Element) -> str:
        scale = numbers(mesh, 'scale', 1, 1, 1)
        if not scale.all():
            raise UserError('a mesh has a scale of 0')
        # Numbered, since MuJoCo would take equal file names in two folders for one mesh.
        name = f'mesh{len(self.hulls)}'
        self.hulls[name] = self._corners(mesh.get('filename', ''), tuple(scale))
        return name

    def _read_corners(self, filename: str, scale: tuple[float, ...]) -> Vector:
        vertices = read_vertices(find_mesh(filename, self._urdf, self._packages)) * scale
        size = np.ptp(vertices, axis=0).max()
        if size > MAX_SIZE:
            raise UserError(
                f'{filename} is {size:.0f} m across. If it is in millimetres, give its <mesh> '
                'scale="0.001 0.001 0.001"'
            )
        return hull_corners(vertices)


def _sizes(form: Element) -> dict[str, str]:
    sizes = {}
    for key, count in _PRIMITIVES[form.tag].items():
        values = numbers(form, key, *[-1] * count)
        if values.min() < 0 or values.max() > MAX_SIZE:
            raise UserError(f'a <{form.tag}> needs a {key} from 0 to {MAX_SIZE:g} m')
        # URDFs mark frames with solids of no size, which MuJoCo refuses.
        sizes[key] = spelled(np.maximum(values, 1e-4))
    return sizes
