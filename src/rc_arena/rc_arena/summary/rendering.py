"""Draws a summary as HTML: within the pages, or as a report that is one file."""

import base64
import hashlib
from collections.abc import Mapping
from datetime import datetime, timezone
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from rc_arena.summary import plots, wording
from rc_arena.summary.assembly import Summary

TEMPLATES = PackageLoader(__package__)
_GENERATOR = b'<meta name="generator" content="colosseum report">'


def equip(environment: Environment) -> None:
    """Give an environment the filters and globals that the templates in `TEMPLATES` use."""
    environment.filters |= {each.__name__: each for each in wording.FILTERS}
    environment.globals |= {'geometry': plots, 'words': wording}


def style_sheet(*names: str) -> str:
    """Join files of the folder `static`."""
    folder = files(__package__) / 'static'
    return ''.join((folder / name).read_text(encoding='utf-8') for name in names)


def is_report(path: Path) -> bool:
    """Tell whether a file is a report or empty, so that replacing it loses nothing else."""
    if not path.is_file():
        return False
    with path.open('rb') as file:
        start = file.read(200)
    return not start or _GENERATOR in start


def render_report(
    summary: Summary, source: str, media: Mapping[str, object] | None = None, held: int = 0
) -> str:
    """Return a page that runs no script, and whose own policy forbids it any request."""
    environment = Environment(
        loader=TEMPLATES,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    equip(environment)
    style = style_sheet('colours.css', 'report.css', 'summary.css')
    return environment.get_template('summary/report.html').render(
        summary=summary,
        source=source,
        media=media or {},
        held=held,
        today=datetime.now(timezone.utc).astimezone(),
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
