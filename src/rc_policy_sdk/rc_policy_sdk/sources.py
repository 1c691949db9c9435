"""Defines the flags that say what a policy is, for `serve`, `check` and `colosseum try` alike."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial, wraps
from importlib import metadata
from typing import Any

import click

from rc_core.datasets.manifests import checked_hash
from rc_core.embodiment import Embodiment, load_embodiment
from rc_core.errors import UserError
from rc_core.yaml_files import names_a_yaml_file
from rc_policy_sdk import agents
from rc_policy_sdk.bridges import act, gr00t, openpi, python, roboarena
from rc_policy_sdk.bridges.bridge import bridge_entry
from rc_policy_sdk.bridges.checkpoints import Checkpoint
from rc_policy_sdk.bridges.remote import Server
from rc_policy_sdk.policy import Entry, joined_revision
from rc_policy_sdk.profiles.profile import Profile, load_profile, shipped_profiles

_KINDS = ('openpi', 'roboarena', 'gr00t', 'act', 'lerobot', 'python', 'agent')
_OLDEST_LEROBOT = (0, 7, 1)


def _single_option(flag: str, **settings: Any) -> Callable[..., Any]:
    """Makes an option that is refused a second time, where click would keep the last value."""

    def only(_context: object, _parameter: object, values: tuple[str, ...]) -> str | None:
        if len(values) > 1:
            raise UserError(
                f'give {flag} once: it holds for every policy of this command. '
                'Policies that differ in it need a command each'
            )
        return next(iter(values), None)

    return click.option(flag, multiple=True, callback=only, **settings)


_OPTIONS = (
    _single_option('--openpi', metavar='URL', help='An openpi server: ws://HOST:8000.'),
    _single_option('--roboarena', metavar='URL', help='A RoboArena server: ws://HOST:8000.'),
    _single_option('--gr00t', metavar='URL', help='A GR00T server: tcp://HOST:5555.'),
    _single_option('--act', metavar='URL', help='A MolmoAct2 server: http://HOST:8000.'),
    click.option('--lerobot', multiple=True, metavar='CHECKPOINT...', help='LeRobot folders.'),
    click.argument('more_checkpoints', nargs=-1, metavar=''),
    click.option(
        '--python',
        multiple=True,
        metavar='MODULE:OBJECT',
        help='A policy or its class; repeatable.',
    ),
    agents.with_options,
    _single_option(
        '--profile',
        metavar='NAME|FILE',
        help=f"The model's units and names: {', '.join(shipped_profiles())}, or a .yaml file.",
    ),
    _single_option('--embodiment', help='The robot, such as so101, if no profile names it.'),
    click.option('--camera', 'cameras', multiple=True, help='One that it needs, with no profile.'),
    click.option('--name', 'names', multiple=True, help='On the leaderboard; one for each policy.'),
    _single_option('--revision', help='Change it with the weights, or their results are pooled.'),
    click.option(
        '--tuned-on',
        multiple=True,
        metavar='HASH',
        help="Of a campaign's demonstrations: one for all policies, or one for each, in order.",
    ),
    click.option('--overlap', is_flag=True, help='Ask for each chunk while the last still runs.'),
    click.option('--language-model', is_flag=True, help='Your own agent, held to 30 calls.'),
    click.option('--scripted', is_flag=True, help='It may run on simulated sites only.'),
    click.option('--open-source', is_flag=True, help='Its weights and code are public.'),
)


@dataclass(frozen=True)
class Source:
    """Holds those flags, and makes the entries that they describe."""

    openpi: str | None
    roboarena: str | None
    gr00t: str | None
    act: str | None
    lerobot: tuple[str, ...]
    more_checkpoints: tuple[str, ...]
    python: tuple[str, ...]
    agent: str | None
    agent_url: str | None
    agent_key_env: str | None
    agent_effort: str | None
    profile: str | None
    embodiment: str | None
    cameras: tuple[str, ...]
    names: tuple[str, ...]
    revision: str | None
    tuned_on: tuple[str, ...]
    overlap: bool
    language_model: bool
    scripted: bool
    open_source: bool

    def entries(self, capacity: int = 1) -> list[Entry]:
        kinds = [kind for kind in _KINDS if getattr(self, kind)]
        if len(kinds) != 1:
            raise UserError('give one of ' + ', '.join(f'--{kind}' for kind in _KINDS))
        if self.more_checkpoints and not self.lerobot:
            hint = ': repeat --python for each policy' if self.python else ''
            raise UserError(f'unexpected argument {self.more_checkpoints[0]!r}{hint}')
        if not self.agent and (self.agent_url or self.agent_key_env or self.agent_effort):
            raise UserError('--agent-url, --agent-key-env and --agent-effort go with --agent')
        if self.overlap and (self.agent or self.language_model):
            raise UserError('an agent sees what each move did before the next: leave out --overlap')
        if self.agent:
            entries = [self._agent(self.agent)]
        elif self.lerobot:
            entries = self._checkpoints()
        elif self.python:
            entries = [self._python(target, capacity) for target in self.python]
        else:
            entries = [self._server(kinds[0], capacity)]
        return self._labelled(entries)

    @property
    def named(self) -> bool:
        """A server's address is no name for a leaderboard."""
        return bool(self.names or self.lerobot or self.agent)

    def robot(self, entry: Entry) -> Embodiment:
        """An entry has only the name of a robot, which may have come from a file."""
        own = self.read_profile().embodiment if self.profile else self.embodiment
        return load_embodiment(own or entry.embodiment)

    def checkpoints(self) -> list[Checkpoint]:
        return [Checkpoint(path) for path in (*self.lerobot, *self.more_checkpoints)]

    def _labelled(self, entries: list[Entry]) -> list[Entry]:
        names = self.names or [entry.name for entry in entries]
        if len(names) != len(entries):
            raise UserError(f'give {len(entries)} --name, one for each policy, not {len(names)}')
        if len(set(names)) < len(names):
            raise UserError(f'give each policy a --name of its own: they are {", ".join(names)}')
        hashes = [checked_hash(text) for text in self.tuned_on] or ['']
        if len(hashes) == 1:
            hashes *= len(entries)
        if len(hashes) != len(entries):
            raise UserError(
                f'give --tuned-on once, or once for each of the {len(entries)} policies, '
                f'not {len(hashes)} times'
            )
        return [
            replace(
                entry,
                name=name,
                embodiment=_robot_name(entry.embodiment),
                revision=joined_revision(self.revision, entry.revision),
                agent=entry.agent or self.language_model,
                scripted=self.scripted,
                open_source=self.open_source,
                tuned_on=tuned_on,
                overlap=self.overlap,
            )
            for name, tuned_on, entry in zip(names, hashes, entries, strict=True)
        ]

    def read_profile(self) -> Profile:
        if not self.profile:
            raise UserError(
                "give --profile, for a model's units are never guessed: a .yaml file, or one of "
                + ', '.join(shipped_profiles())
            )
        return self._agreed(load_profile(self.profile))

    def _agreed(self, profile: Profile) -> Profile:
        if self.cameras and not self.agent:
            raise UserError('the profile names the cameras: leave out --camera')
        robot = _robot_name(profile.embodiment)
        if self.embodiment and _robot_name(self.embodiment) != robot:
            raise UserError(f'the profile is for {robot}, not {self.embodiment}')
        return profile

    def _server(self, kind: str, capacity: int) -> Entry:
        client, schemes = {
            'openpi': (openpi.OpenpiClient, openpi.SCHEMES),
            'roboarena': (roboarena.RoboArenaClient, openpi.SCHEMES),
            'gr00t': (gr00t.Gr00tClient, gr00t.SCHEMES),
            'act': (act.ActClient, act.SCHEMES),
        }[kind]
        server = Server.parse(getattr(self, kind), *schemes)
        if self.roboarena:
            own = self.read_profile() if self.profile else None
            profile = self._agreed(roboarena.greeted_profile(server, own, capacity))
        else:
            profile = self.read_profile()
        return bridge_entry(kind, profile, partial(client, server, profile))

    def _checkpoints(self) -> list[Entry]:
        if self.revision:
            raise UserError("a checkpoint's revision comes from its content: leave out --revision")
        if len(self.lerobot) > 1 and self.more_checkpoints:
            raise UserError('give --lerobot once, or once for each checkpoint')
        profile = self.read_profile()
        checkpoints = self.checkpoints()
        profiles = [checkpoint.adapt(profile) for checkpoint in checkpoints]
        _require_lerobot()
        from rc_policy_sdk.bridges.lerobot import LeRobotClient

        return [
            bridge_entry(
                one.name,
                adapted,
                partial(LeRobotClient, one, adapted.steps, self.overlap),
                one.digest(),
            )
            for one, adapted in zip(checkpoints, profiles, strict=True)
        ]

    def _agent(self, spec: str) -> Entry:
        profile = self.read_profile() if self.profile else None
        embodiment = profile.embodiment if profile else self.embodiment
        if not embodiment:
            raise UserError('give --embodiment, or a --profile for an agent that moves hands')
        return agents.agent_entry(
            spec,
            embodiment=embodiment,
            profile=profile,
            name=next(iter(self.names), None),
            cameras=self.cameras,
            agent_url=self.agent_url,
            agent_key_env=self.agent_key_env,
            agent_effort=self.agent_effort,
        )

    def _python(self, target: str, capacity: int) -> Entry:
        load = python.loader(target, capacity, alone=len(self.python) == 1)
        if self.profile:
            profile = self.read_profile()
            return bridge_entry(target, profile, lambda: python.PythonClient(load(), profile))
        if not self.embodiment:
            raise UserError('give --embodiment for a policy in SI units, or else --profile')
        return Entry(target, load, embodiment=self.embodiment, cameras=self.cameras)


def _require_lerobot() -> None:
    try:
        found = metadata.version('lerobot')
    except metadata.PackageNotFoundError:
        found = 'none'
    if tuple(map(int, re.findall(r'\d+', found)[:3])) < _OLDEST_LEROBOT:
        raise UserError(
            f'--lerobot needs LeRobot {".".join(map(str, _OLDEST_LEROBOT))} or later, and '
            f'{sys.executable} has {found}. Make an environment of its own, with Python 3.12 or '
            "later, and run `pip install './no-ros[lerobot]'` from the checkout. Run "
            '`colosseum-policy` from there, and name it to `colosseum try` with --environment'
        )


def _robot_name(name_or_path: str) -> str:
    is_file = names_a_yaml_file(name_or_path)
    return load_embodiment(name_or_path).name if is_file else name_or_path


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags to a click command, which gets them as its argument `source`."""

    @wraps(command)
    def gather(**options: Any) -> None:
        source = Source(**{field.name: options.pop(field.name) for field in fields(Source)})
        command(source=source, **options)

    decorated: Callable[..., None] = gather
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
