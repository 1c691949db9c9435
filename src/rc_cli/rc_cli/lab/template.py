"""Writes a lab file for the simulator, with what LeRobot checkpoints tell of their training."""

import math
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from rc_arena.datasets.first_frames import read_first_frames
from rc_arena.datasets.info import read_info
from rc_cli.dataset_start import first_poses, typical_start
from rc_cli.deploy.config_text import comment, create_config, entry
from rc_cli.export.dataset import PROFILE_FILE
from rc_cli.lab.lab_file import DEFAULT_SCENES
from rc_cli.lab.training import LEROBOT_PROFILES, find_dataset, misfit, possible_profiles
from rc_cli.question_options import DEFAULT_MARGIN
from rc_core.embodiment import Embodiment, load_embodiment
from rc_core.errors import UserError
from rc_core.records import MAX_TIMEOUT
from rc_core.start_pose import pose_vector, read_pose
from rc_core.yaml_files import names_a_yaml_file
from rc_policy_sdk.bridges.checkpoints import Checkpoint
from rc_policy_sdk.check.demonstrated import start_pose_note
from rc_policy_sdk.environments import find_python
from rc_policy_sdk.profiles.profile import Profile, load_profile, shipped_profiles
from rc_sim.rigs import find_rig
from rc_sim.task import TASK

_SLOWER = 1.5  # a policy may take this many times as long as its demonstrations

Say = Callable[[str], None]
# Gives the name of one of these profiles, each with its description; or None, if nobody can say.
Choose = Callable[[dict[str, str]], str | None]


@dataclass(frozen=True)
class _Draft:
    """Holds what goes into the file. Its paths count from the file's folder."""

    robot: Embodiment
    cameras: list[str]
    home: str  # as a line of the file, or blank
    profile: str
    environment: str
    folders: dict[str, str]  # by the policy's name, oldest first
    timeout: int


def write_lab_file(
    path: Path,
    folders: Sequence[str],
    profile: str | None,
    environment: str | None,
    choose: Choose,
    say: Say,
) -> None:
    if path.exists():
        raise UserError(f'{path} already exists, and is left as it is: name another with -o')
    checkpoints = [Checkpoint(folder) for folder in folders]
    names = _names(folders, checkpoints)
    datasets = [find_dataset(checkpoint) for checkpoint in checkpoints]
    profile = profile or _find_profile(checkpoints, datasets, choose, say)
    units = load_profile(profile)
    robot = load_embodiment(units.embodiment)
    timeout = find_rig(robot).timeout_steps / robot.control_rate
    cameras = [name for each in checkpoints for name in each.adapt(units).cameras.values()]
    home = ''
    if dataset := datasets[-1]:
        home, seconds = _from_dataset(dataset, robot, units, say)
        timeout = min(max(timeout, _SLOWER * seconds), MAX_TIMEOUT)
    start = pose_vector(robot, read_pose(home))
    for name, checkpoint in zip(names, checkpoints, strict=True):
        if why := misfit(checkpoint, units):
            say(f'Warning: {name} does not seem to be in the units of {profile}: {why}.')
        elif (states := checkpoint.state_range()) is not None and (
            note := start_pose_note(robot, start, units, states)
        ):
            say(f'{name}: {note}')
    environment = environment or _find_environment()
    if environment:
        find_python(environment)
    draft = _Draft(
        robot,
        list(dict.fromkeys(cameras)) or list(robot.cameras),
        home,
        _seen_from(path, profile) if names_a_yaml_file(profile) else profile,
        environment and _seen_from(path, environment),
        {name: _seen_from(path, folder) for name, folder in zip(names, folders, strict=True)},
        math.ceil(timeout),
    )
    create_config(path, _lines(draft))


def _names(folders: Sequence[str], checkpoints: Sequence[Checkpoint]) -> list[str]:
    """Call a whole run by its folder, unless that makes two names the same."""
    if len({checkpoint.folder for checkpoint in checkpoints}) < len(checkpoints):
        raise UserError('two of these folders are the same checkpoint')
    full = [checkpoint.name for checkpoint in checkpoints]
    short = [
        name.partition('/')[0] if Path(folder, 'checkpoints').is_dir() else name
        for folder, name in zip(folders, full, strict=True)
    ]
    numbered = [f'{name[:60]}-{number}' for number, name in enumerate(full, 1)]
    names = next(
        names
        for names in (short, full, numbered)
        if len({name.lower() for name in names}) == len(names)
    )
    return [name.lstrip('._+/:-')[:64] or f'policy-{n}' for n, name in enumerate(names, 1)]


def _find_profile(
    checkpoints: Sequence[Checkpoint], datasets: Sequence[Path | None], choose: Choose, say: Say
) -> str:
    """Take units only from a record, from evidence that leaves no others, or from the user."""
    files = [folder / PROFILE_FILE for folder in datasets if folder]
    recorded = len(files) == len(datasets) and all(file.is_file() for file in files)
    if recorded and len({load_profile(str(file)).digest() for file in files}) == 1:
        say(f'The units are those that the training data was exported in: {files[-1]}')
        return str(files[-1])
    possible = possible_profiles(checkpoints)
    if len(possible) == 1:
        # Checkpoints of different ages may well be in different units.
        for checkpoint in checkpoints:
            if len(own := possible_profiles([checkpoint])) > 1:
                raise UserError(
                    f'only {possible[0]} fits all of these, but {checkpoint.name} could be in '
                    f'{" or ".join(own)}. Give --profile. If their units differ, then give each '
                    'policy its own `profile` in the lab file'
                )
        say(f"Of LeRobot's units, the training data fits only {possible[0]}, so that is taken.")
        return possible[0]
    described = {name: LEROBOT_PROFILES[name] for name in possible}
    if described and (chosen := choose(described)):
        return chosen
    choices = [f'{name} ({words})' for name, words in described.items()] or shipped_profiles()
    raise UserError(
        "the checkpoints do not tell their units, and a model's units are never guessed. Give "
        f'--profile with a .yaml file, or with one of: {", ".join(choices)}'
    )


def _from_dataset(folder: Path, robot: Embodiment, units: Profile, say: Say) -> tuple[str, float]:
    """Return the `home:` of a typical demonstration, and the seconds that one takes on average."""
    try:
        info, first = read_info(folder), read_first_frames(folder, robot)
        home, _ = typical_start(first, first_poses(first, robot, units), robot)
    except UserError as error:
        say(f'The start pose was not taken from the training data: {error}.')
        return '', 0.0
    if info.fps != units.rate:
        raise UserError(
            f'{folder} has {info.fps:g} frames a second, and the profile has {units.rate:g}, so '
            f'the arm would move at another speed: give a --profile with `rate: {info.fps:g}`'
        )
    say(f'The start pose and the timeout follow the training data in {folder}')
    return home, info.total_frames / len(first.episodes) / info.fps


def _find_environment() -> str:
    """Return where LeRobot is, or '' if it is in this environment."""
    if find_spec('lerobot'):
        return ''
    # `make lerobot` puts it beside this environment.
    if (made := Path(sys.prefix).with_name('.venv-lerobot')).is_dir():
        return str(made)
    if trainer := shutil.which('lerobot-train'):
        return str(Path(trainer).parents[1])
    raise UserError(
        'LeRobot was not found. Run `make lerobot` in the clone, or give the folder of your own '
        'environment as --environment, after `pip install ./no-ros` there'
    )


def _seen_from(lab_file: Path, path: str) -> str:
    """Links are kept, since `last` is one, and so is an environment's Python."""
    given = Path(os.path.normpath(Path(path).expanduser().absolute()))
    folder = lab_file.absolute().parent
    return str(given.relative_to(folder) if given.is_relative_to(folder) else given)


def _lines(draft: _Draft) -> Iterator[str]:
    yield '# One lab. `colosseum lab run` starts it, and docs/one-lab.md is the guide.'
    yield ''
    yield from comment(
        'For a real robot, write `robot: site.yaml`, with the path of its config, in place of '
        'these keys. --sim and --unattended then still use the simulator.'
    )
    keys = {'embodiment': draft.robot.name, 'backend': 'sim', 'cameras': draft.cameras}
    yield from ['robot:', *(f'  {entry(key, value)}' for key, value in keys.items())]
    yield from [f'  {draft.home}'] if draft.home else []
    yield from ['', "# The policies' units, and the Python environment that has LeRobot."]
    yield entry('profile', draft.profile)
    yield from [entry('environment', draft.environment)] if draft.environment else []
    yield from ['', 'policies:']
    yield from (f'  {entry(name, {"lerobot": folder})}' for name, folder in draft.folders.items())
    yield from ['', "# This is the simulator's task. On a real robot, list your own.", 'tasks:']
    yield f'  - {entry("instruction", TASK.instruction)}'
    yield f'    difficulty: {TASK.difficulty}'
    yield f'    timeout: {draft.timeout} s'
    yield from ['    conditions:', *(f'      - {words}' for words in TASK.conditions)]
    asked = {1: 'What is its success rate?', 2: 'Is the first of these better than the second?'}
    yield from ['', f'# {asked.get(len(draft.folders), "Which of these is the best?")}']
    yield from ['question:', f'  {entry("policies", list(reversed(draft.folders)))}']
    yield f'  margin: {DEFAULT_MARGIN}  # a difference too small to matter'
    yield from ['', '# An unattended run ends here, if it has no answer sooner.']
    yield f'scenes: {DEFAULT_SCENES}'
