"""Keeps the user's word that each USB camera shows what its name says, while it still holds."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from rc_cli.deploy.config import SiteConfig
from rc_core.errors import UserError
from rc_embodiment_drivers.cameras import devices

_BINDINGS = TypeAdapter(dict[str, str | None])


def _file(config: SiteConfig) -> Path:
    return config.folder / 'cameras' / 'confirmed.json'


def bindings(config: SiteConfig) -> dict[str, str | None]:
    """Each USB camera as it is plugged in now."""
    return {
        name: devices.binding(c.device) for name, c in config.camera_sources.items() if c.device
    }


def unconfirmed(config: SiteConfig, found: Mapping[str, str | None]) -> list[str]:
    try:
        confirmed = _BINDINGS.validate_json(_file(config).read_bytes())
    except (OSError, ValidationError):
        confirmed = {}
    return [
        name for name, binding in found.items() if not binding or binding != confirmed.get(name)
    ]


def confirm(config: SiteConfig, found: Mapping[str, str | None]) -> None:
    _file(config).write_bytes(_BINDINGS.dump_json(dict(found), indent=2))


def confirmed_bindings(config: SiteConfig) -> dict[str, str | None]:
    """Swapped cameras would spoil every trial without any sign, so they stop the launch."""
    found = bindings(config)
    for name, binding in found.items():
        if binding is None:
            raise UserError(
                f'the {name} camera is not plugged in: {config.camera_sources[name].device}'
            )
    if names := unconfirmed(config, found):
        check = shlex.join(['colosseum', 'site', 'check', str(config.path)])
        raise UserError(
            f'cameras not confirmed, or changed since: {", ".join(names)}. '
            f'Run `{check}` and look at the pictures'
        )
    return found
