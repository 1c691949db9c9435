"""The config files of a site and of an arena."""

import socket
from pathlib import Path
from typing import Annotated

import psutil
from pydantic import Field, JsonValue, StringConstraints, field_validator

from rc_arena.settings import ArenaSettings
from rc_core.address import Address
from rc_core.backend import backend_options
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.folders import site_folder
from rc_core.models import Identifier, Model, Number, read_yaml, unknown
from rc_core.wire import DEFAULT_ARENA

Namespace = Annotated[str, StringConstraints(pattern=r'^(/?[a-z][a-z0-9]*(_[a-z0-9]+)*)+$')]


class SiteConfig(Model):
    name: Identifier
    embodiment: str
    backend: str
    backend_options: dict[str, JsonValue] = Field(default_factory=dict)
    walking: bool = False
    arena: str = DEFAULT_ARENA
    namespace: Namespace | None = None
    data: Path | None = None
    dds_interface: str | None = None
    limits: dict[str, dict[str, Number]] = Field(default_factory=dict)

    @field_validator('limits', 'backend_options', mode='before')
    @classmethod
    def _may_be_left_blank(cls, section: object) -> object:
        return {} if section is None else section

    @property
    def folder(self) -> Path:
        return self.data or site_folder(self.name)

    def dds_address(self) -> str | None:
        if self.dds_interface is None:
            return None
        addresses = {
            name: entry.address
            for name, entries in psutil.net_if_addrs().items()
            for entry in entries
            if entry.family == socket.AF_INET
        }
        if self.dds_interface not in addresses:
            raise UserError(unknown('IPv4 network interface', self.dds_interface, addresses))
        return addresses[self.dds_interface]


def _beside(config: Path, path: Path) -> Path:
    return config.absolute().parent / path.expanduser()


def read_site_config(path: Path) -> SiteConfig:
    """Checks all that can be checked without starting anything, so a bad limit stops the launch."""
    config = read_yaml(SiteConfig, path)
    if config.data:
        config = config.model_copy(update={'data': _beside(path, config.data)})
    if config.embodiment.endswith(('.yaml', '.yml')):
        embodiment = str(_beside(path, Path(config.embodiment)))
        config = config.model_copy(update={'embodiment': embodiment})
    try:
        load_embodiment(config.embodiment).tightened(config.limits)
        backend_options(config.backend, config.backend_options)
        Address.parse(config.arena)
        config.dds_address()
    except UserError as error:
        raise UserError(f'{path}: {error}') from None
    return config


def read_arena_config(path: Path | None) -> ArenaSettings:
    if path is None:
        return ArenaSettings()
    settings = read_yaml(ArenaSettings, path)
    return settings.model_copy(update={'ledger': _beside(path, Path(settings.ledger))})
