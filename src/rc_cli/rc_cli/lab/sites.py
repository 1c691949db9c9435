"""Makes the site of a lab: the robot that its file names, or the simulator in that one's place."""

import hashlib
from pathlib import Path

from rc_cli.deploy.config import SiteConfig, checked_site_config, read_site_config
from rc_cli.lab.lab_file import Lab, read_lab
from rc_cli.lab_location import beside, is_lab_file
from rc_core.backend import SIM_BACKEND
from rc_core.errors import UserError
from rc_core.models import parse, read_yaml

# What a real robot's trials share with its simulator's. The rest describes the real room.
_SIMULATED_KEYS = {'embodiment', 'home', 'limits', 'max_sides', 'walking', 'ros_domain_id'}


def read_site(path: Path, *, check_arena: bool = True) -> SiteConfig:
    """Read a site's config, or the robot of a lab file."""
    if is_lab_file(path):
        return lab_site(read_lab(path))
    return read_site_config(path, check_arena=check_arena)


def lab_site(lab: Lab, *, simulated: bool = False) -> SiteConfig:
    """Return the lab's site. With `simulated`, it has the simulator whatever the file names."""
    site, path = _as_written(lab)
    if simulated and site.backend != SIM_BACKEND:
        kept = site.model_dump(include=_SIMULATED_KEYS)
        own = {'name': 'simulator', 'backend': SIM_BACKEND, 'cameras': list(site.cameras)}
        site = parse(SiteConfig, kept | own)
    changes: dict[str, object] = {'arena': lab.settings.listen}
    folder = lab.folder / ('simulator' if site.backend == SIM_BACKEND else 'site')
    if site.backend == SIM_BACKEND:
        # So that it disturbs neither another lab's simulator nor a real robot.
        digest = hashlib.sha256(bytes(lab.folder.resolve())).hexdigest()
        changes['namespace'] = site.namespace or f'lab_{digest[:8]}'
    if site.backend == SIM_BACKEND or path == lab.path:
        changes['data'] = site.data or folder
    return checked_site_config(site.model_copy(update=changes), path).in_lab(lab.path, folder)


def _as_written(lab: Lab) -> tuple[SiteConfig, Path]:
    """Return the site before any check of its robot, and the file from which its paths count."""
    if isinstance(lab.robot, str):
        path = beside(lab.path, lab.robot)
        if not path.is_file():
            raise UserError(
                f"{lab.path}: robot: there is no file {path}. Give a site's config, or its keys, "
                'as in {embodiment: so101, backend: sim}'
            )
        return read_yaml(SiteConfig, path), path
    name = 'simulator' if lab.robot.get('backend') == SIM_BACKEND else 'lab'
    return parse(SiteConfig, {'name': name} | lab.robot, f'{lab.path}: robot'), lab.path
