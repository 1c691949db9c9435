"""Writes a commented site config, with nothing guessed that could move a robot."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path

import yaml
from pydantic.fields import FieldInfo

from rc_cli.deploy.config import SiteConfig, check_backend_suits, takes_calibration
from rc_core.backend import SIM_BACKEND, find_backend
from rc_core.client.connection import invitation_of
from rc_core.embodiment import Embodiment, load_embodiment
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.start_pose import as_config
from rc_core.wire import DEFAULT_ARENA
from rc_core.workspace import ShapeSource
from rc_core.yaml_files import names_a_yaml_file
from rc_embodiment_drivers.cameras import devices

_SIMULATED_CAMERAS = (
    '1 to 8 cameras, under the names that your policies use. A name such as top, side or wrist '
    'gets that view.'
)


def write_site_config(
    path: Path, embodiment: str, backend: str, name: str | None, arena: str | None = None
) -> None:
    robot = load_embodiment(embodiment)
    check_backend_suits(backend, robot)
    if names_a_yaml_file(embodiment):
        embodiment = _seen_from(path, embodiment)
    if arena and (invitation := invitation_of(arena, 'site')):
        if name not in (None, invitation.name):
            raise UserError(f'the invitation names the site {invitation.name}: leave out --name')
        name, arena = invitation.name, _seen_from(path, arena)
    fields = {'name': name or robot.name, 'embodiment': embodiment, 'backend': backend}
    site = parse(SiteConfig, fields | {'arena': arena or DEFAULT_ARENA})
    text = '\n'.join(_lines(site, robot)) + '\n'
    try:
        with path.open('x', encoding='utf-8') as config:
            config.write(text)
    except FileExistsError:
        raise UserError(f'{path} already exists, and is left as it is: name another file') from None
    except OSError as error:
        raise UserError(f'{path}: {error.strerror}') from None


def _seen_from(config: Path, path: str) -> str:
    """In a config, a path counts from the config's own folder."""
    file, folder = Path(path).expanduser().resolve(), config.resolve().parent
    return str(file.relative_to(folder) if file.is_relative_to(folder) else file)


def _comment(text: str, indent: str = '') -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=f'{indent}# ', subsequent_indent=f'{indent}# ')


def _entry(key: str, value: object) -> str:
    plain = json.loads(json.dumps({key: value}, default=str))
    flow = yaml.safe_dump(plain, default_flow_style=True, sort_keys=False, width=10_000)
    return flow.strip()[1:-1]


def _optional(key: str, field: FieldInfo, indent: str = '') -> Iterator[str]:
    required = 'Required. ' if field.is_required() else ''
    yield from _comment(f'{required}{field.description}', indent)
    example = field.examples[0] if field.examples else field.get_default(call_default_factory=True)
    yield f'{indent}# {_entry(key, example)}'


def _lines(site: SiteConfig, robot: Embodiment) -> Iterator[str]:
    fields = SiteConfig.model_fields
    yield '# A site: one robot. To set a key, remove its "# " and put in your own value.'
    yield '# Then run `colosseum site check` on this file. docs/site.md is the guide.'
    for key in ('name', 'embodiment', 'backend', 'arena'):
        yield from ['', *_comment(str(fields[key].description)), _entry(key, getattr(site, key))]
    if options := find_backend(site.backend).Options.model_fields:
        yield from ['', 'backend_options:']
        for key, field in options.items():
            yield from _optional(key, field, '  ')
    if takes_calibration(site.backend, robot):
        yield from ['', *_optional('calibration', fields['calibration'])]
    if site.backend != SIM_BACKEND:
        yield from ['', *_comment(str(fields['cameras'].description)), *_cameras(robot)]
    else:
        yield from ['', *_comment(_SIMULATED_CAMERAS), f'# {_entry("cameras", robot.cameras)}']
    usual = as_config({joint.name: joint.home for joint in robot.joints if joint.kind != 'base'})
    yield from ['', *_comment(str(fields['home'].description)), f'# {usual}']
    if robot.shape:
        yield from _workspace(site, robot.shape)
        yield from _mounts(site, robot)
    joint = robot.joints[0]
    yield from [
        '',
        *_comment(f'{fields["limits"].description} Joints: {", ".join(robot.joint_names)}.'),
    ]
    yield f'# {_entry("limits", {joint.name: {"max_speed": joint.max_speed / 2}})}'
    walking = ['walking'] if robot.mask('base').any() else []
    trials = 'max_sides', 'tasks', 'demonstrations'
    for key in (*walking, *trials, 'data', 'namespace', 'ros_domain_id', 'dds_interface'):
        yield from ['', *_optional(key, fields[key])]


def _workspace(site: SiteConfig, shape: ShapeSource) -> Iterator[str]:
    fields = SiteConfig.model_fields
    if site.backend == SIM_BACKEND:
        need = 'The simulator needs no setting.'
    elif shape.stands_on_surface:
        need = 'Set it only if the robot stands on a riser, and not on the table itself.'
    else:
        need = 'Measure it: the robot does not move without a height.'
    yield from ['', *_comment(f'{fields["surface"].description} {need}')]
    if shape.surface.edge is None:
        yield '# surface: {height: YOUR_HEIGHT}'
    else:
        yield "# `edge` is how far the table's near edge is in front of the base frame, in metres."
        yield '# surface: {height: YOUR_HEIGHT, edge: YOUR_DISTANCE}'
    yield from ['', *_optional('keep_out', fields['keep_out'])]


def _mounts(site: SiteConfig, robot: Embodiment) -> Iterator[str]:
    if site.backend == SIM_BACKEND:
        return
    # Here, because MuJoCo is slow to import.
    from rc_guard.shape import separate_bases

    if arms := separate_bases(robot):
        yield from ['', *_comment(str(SiteConfig.model_fields['mounts'].description)), '# mounts:']
        yield from (f'#   {arm}: {{position: [YOUR_X, YOUR_Y, 0.0], yaw: 0.0}}' for arm in arms)


def _cameras(robot: Embodiment) -> Iterator[str]:
    found = devices.plugged_in()
    yield f'# USB cameras found:{"" if found else " none"}'
    yield from (f'#   {_entry("device", str(device))}' for device in found)
    yield 'cameras:'
    if len(found) == len(robot.cameras):
        yield '  # In the order found. The check shows each picture: swap them if they are wrong.'
        for name, device in zip(robot.cameras, found, strict=True):
            yield f'  {_entry(name, {"device": device})}'
    else:
        yield from (f'  # {_entry(n, {"topic": f"/{n}/image_raw"})}' for n in robot.cameras)
