"""Reads the XML files of a robot's description, and refuses those that could exhaust memory."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from rc_core.embodiment import Vector
from rc_core.errors import UserError


class _Builder(ElementTree.TreeBuilder):
    """Builds an XML tree, and refuses a <!DOCTYPE>."""

    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise ValueError('it has a <!DOCTYPE>, whose entities are never expanded: remove that')


def check_file(path: Path, max_bytes: int) -> None:
    """Refuse a file that is missing or too large, and a device or a pipe, which may never end."""
    try:
        size = path.stat().st_size
    except OSError as error:
        raise UserError(f'{path}: {error.strerror}') from None
    if not path.is_file():
        raise UserError(f'{path}: not a file')
    if size > max_bytes:
        raise UserError(f'{path}: larger than the limit of {max_bytes / 1e6:g} MB')


def read_xml(path: Path, max_bytes: int) -> Element:
    check_file(path, max_bytes)
    try:
        return ElementTree.parse(path, ElementTree.XMLParser(target=_Builder())).getroot()
    except OSError as error:
        raise UserError(f'{path}: {error.strerror}') from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(f'{path}: not valid XML: {error}') from None


def numbers(element: Element | None, attribute: str, *default: float) -> Vector:
    """Read an attribute that holds as many finite numbers as its default."""
    if element is None or attribute not in element.attrib:
        return np.array(default, dtype=np.float64)
    text = element.attrib[attribute]
    try:
        values = np.array(text.split(), dtype=np.float64)
    except ValueError:
        values = np.array([])
    if len(values) != len(default) or not np.isfinite(values).all():
        expected = 'a number' if len(default) == 1 else f'{len(default)} numbers'
        raise UserError(f'<{element.tag} {attribute}="{text[:60]}"> must be {expected}')
    return values


def spelled(values: Vector) -> str:
    """Write numbers as an attribute, without loss."""
    return ' '.join(map(repr, values.tolist()))
