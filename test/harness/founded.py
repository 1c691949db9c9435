"""A shared arena's folder, with TLS, as `colosseum arena init` and `invite` make it."""

import socket

import yaml

from rc_arena.ledger.admissions import Stage
from rc_arena.ledger.store import writing
from rc_arena.ledger.tokens import Holder
from rc_arena.members.admission import set_stage
from rc_arena.members.setup import found_arena, invite
from rc_arena.settings import CONFIG_NAME, read_settings


class Founded:
    def __init__(self, folder, **settings):
        self.folder = folder
        with socket.create_server(('127.0.0.1', 0)) as probe:
            self.address = f'127.0.0.1:{probe.getsockname()[1]}'
        found_arena(folder, self.address, Holder(role='organiser', organisation='o', name='o'), {})
        config = folder / CONFIG_NAME
        config.write_text(yaml.safe_dump(yaml.safe_load(config.read_text()) | settings))
        self.settings = read_settings(folder)

    def invite(self, role, name, proxy):
        """The path of an invitation that leads through a proxy. Each is its own organisation."""
        path = self.folder / f'{name}.invitation'
        holder = Holder(role=role, organisation=name, name=name)
        invite(self.settings.model_copy(update={'address': proxy.address}), holder, path)
        if role == 'policy':
            with writing(self.settings.ledger) as opened:
                set_stage(opened, ('so101', name), Stage.ADMITTED, 'a baseline')
        return str(path)
