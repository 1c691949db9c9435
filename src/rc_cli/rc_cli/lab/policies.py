"""Checks a lab's policies, and lists the processes that serve them: one for each environment."""

import hashlib
import json
import os
import tempfile
from collections import defaultdict
from contextlib import chdir, closing
from dataclasses import asdict, dataclass

from rc_arena.records import Entry
from rc_cli.deploy.config import SiteConfig
from rc_cli.deploy.processes import OnExit, Process
from rc_cli.lab.lab_file import KINDS, Lab, LabPolicy
from rc_cli.lab_location import beside
from rc_core.backend import SIM_BACKEND
from rc_core.errors import UserError
from rc_core.models import parse
from rc_core.yaml_files import names_a_yaml_file
from rc_policy_sdk.environments import Environment, find_python
from rc_policy_sdk.sources import Source

_OFFERED = 'name', 'revision', 'embodiment', 'cameras', 'agent', 'scripted'
_WHERE_TO_LOOK = (
    'What it printed during a trial is in the newest colosseum-policy-*.log in '
    f'{tempfile.gettempdir()}. That can tell who was running, so close the trial and end your '
    'shift before you read it'
)


@dataclass(frozen=True)
class LabPolicies:
    """Holds how a lab's policies are served, and what the arena will be offered."""

    sources: dict[str, list[Source]]  # by their Python, which is blank for this one
    entries: list[Entry]  # in the question's order
    folder: str  # the lab file's. A Python policy is imported from it, and may open files there

    def processes(self, arena: str) -> list[Process]:
        # Or a model's idle threads would spin, on the cores that the robot's control needs.
        variables = {'OMP_WAIT_POLICY': os.getenv('OMP_WAIT_POLICY', 'PASSIVE')}
        return [
            Process(
                'rc_policy_sdk',
                'serve_sources',
                '/',
                variables,
                arguments=(arena, json.dumps([asdict(source) for source in sources])),
                # Started again, it would name its policies just as one of them had failed.
                on_exit=OnExit.ESSENTIAL,
                stops_last=True,
                python=python,
                folder=self.folder,
                title='a policy server',
                advice=_WHERE_TO_LOOK,
            )
            for python, sources in self.sources.items()
        ]


def check_policies(lab: Lab, site: SiteConfig) -> LabPolicies:
    """Find each policy's revision in its own environment, and check that the site can run it."""
    sources = defaultdict(list)
    for name, policy in lab.policies.items():
        sources[_python(lab, policy)].append(_source(lab, name, policy, site))
    entries, folder = {}, str(lab.path.absolute().parent)
    for python, served in sources.items():
        with chdir(folder), closing(Environment(python or None)) as environment:
            for source in served:
                (name,) = source.names
                try:
                    (offered,) = environment.entries(source)
                    entries[name] = parse(Entry, {key: getattr(offered, key) for key in _OFFERED})
                    _check_site_suits(entries[name], site)
                except UserError as error:
                    raise UserError(f'{lab.path}: policies.{name}: {error}') from None
    return LabPolicies(dict(sources), [entries[name] for name in lab.policies], folder)


def _python(lab: Lab, policy: LabPolicy) -> str:
    try:
        return find_python(str(beside(lab.path, policy.environment))) if policy.environment else ''
    except UserError as error:
        raise UserError(f'{lab.path}: environment: {error}') from None


def _source(lab: Lab, name: str, policy: LabPolicy, site: SiteConfig) -> Source:
    profile = policy.profile
    if profile and names_a_yaml_file(profile):
        profile = str(beside(lab.path, profile))
    return Source(
        **policy.model_dump(exclude={'lerobot', 'python', 'profile', 'environment', 'revision'}),
        revision=policy.revision or _revision_of_target(policy),
        lerobot=(str(beside(lab.path, policy.lerobot)),) if policy.lerobot else (),
        python=(policy.python,) if policy.python else (),
        profile=profile,
        embodiment=site.embodiment,
        names=(name,),
    )


def _revision_of_target(policy: LabPolicy) -> str | None:
    """Keep two functions or servers apart, if one takes the other's place under the same name."""
    if policy.lerobot:  # whose content tells
        return None
    target = policy.model_dump_json(include=set(KINDS), exclude_none=True)
    return hashlib.sha256(target.encode()).hexdigest()[:8]


def _check_site_suits(entry: Entry, site: SiteConfig) -> None:
    """Or the arena would never draw it, and the question would wait for ever."""
    cameras = site.robot().cameras
    if lacking := [camera for camera in entry.cameras if camera not in cameras]:
        raise UserError(
            f'it needs the camera {" and ".join(lacking)}, and the robot has '
            f"{', '.join(cameras)}: give the robot's `cameras` the names that the policy uses"
        )
    if entry.scripted and site.backend != SIM_BACKEND:
        raise UserError('a scripted policy runs only in the simulator: add --sim')
