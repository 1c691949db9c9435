"""Describes the scripted operator's process, for the demo and `colosseum site operate`."""

from dataclasses import replace

from rc_cli.deploy.config import SiteConfig
from rc_cli.deploy.processes import OnExit, Process, site_process


def operator_process(config: SiteConfig, **parameters: object) -> Process:
    script = site_process(config, 'rc_sim', 'scripted_operator', **parameters)
    return replace(script, on_exit=OnExit.END_ALL)
