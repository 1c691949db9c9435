"""Reads a lab file, which names a robot, its policies, their tasks and a question."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StrictInt, field_validator, model_validator

from rc_arena.records import PolicyName
from rc_arena.settings import ArenaSettings
from rc_cli.lab_location import LabLocation, beside
from rc_cli.question_options import state_question
from rc_cli.share_option import read_share
from rc_core.cards import as_seconds
from rc_core.errors import UserError
from rc_core.models import Identifier, Model, Number, read_yaml, unknown
from rc_core.records import Task
from rc_core.task_files import parse_tasks, read_tasks
from rc_ranking import Question
from rc_ranking.comparison.measures import Measure

DEFAULT_SCENES = 200
MOST_SCENES = 100_000
MOST_POLICIES = 32  # as many as one policy server can offer
KINDS = ('lerobot', 'python', 'openpi', 'roboarena', 'gr00t', 'act')


def _as_text(value: object) -> object:
    if isinstance(value, bool | int | float):
        raise ValueError(f'put this in quotes, since YAML reads it as {value!r}')
    return value


_Name = Annotated[PolicyName, BeforeValidator(_as_text)]
_Text = Annotated[str, Field(min_length=1), BeforeValidator(_as_text)]
_Share = Annotated[float, BeforeValidator(lambda value: read_share(str(value)))]


class Serving(Model):
    """Validates the keys that a lab file gives for all policies, and that a policy may change."""

    profile: _Text | None = None
    environment: _Text | None = None
    overlap: bool = False


class LabPolicy(Serving):
    """Validates one policy. Its keys are the flags of `colosseum-policy serve`."""

    lerobot: _Text | None = None
    python: _Text | None = None
    openpi: _Text | None = None
    roboarena: _Text | None = None
    gr00t: _Text | None = None
    act: _Text | None = None
    cameras: tuple[Identifier, ...] = ()
    revision: _Text | None = None
    scripted: bool = False

    @model_validator(mode='before')
    @classmethod
    def _needs_keys(cls, given: object) -> object:
        if not isinstance(given, dict):
            raise ValueError('say what it is, as in {lerobot: FOLDER} or {python: MODULE:OBJECT}')
        return given

    @model_validator(mode='after')
    def _is_of_one_kind(self) -> 'LabPolicy':
        if sum(bool(getattr(self, kind)) for kind in KINDS) != 1:
            raise ValueError(f'give one of {", ".join(KINDS)}')
        return self


class LabQuestion(Model):
    """Validates the question. Its keys are the options of `colosseum question ask`."""

    policies: Annotated[tuple[_Name, ...], Field(max_length=MOST_POLICIES)] = ()
    no_worse: bool = False
    margin: _Share | None = None
    threshold: _Share | None = None
    on: Literal['progress', 'success', 'time'] | None = None
    time_limit: Annotated[Number, BeforeValidator(as_seconds)] | None = None

    @field_validator('policies', mode='before')
    @classmethod
    def _may_be_one_name(cls, names: object) -> object:
        return [names] if isinstance(names, str) else names


class LabFile(LabLocation, Serving):
    """Validates a lab file's keys, as they are written."""

    robot: str | dict[str, Any]
    policies: Annotated[dict[_Name, LabPolicy], Field(min_length=1, max_length=MOST_POLICIES)]
    tasks: str | list[Any] | None = None
    question: LabQuestion = LabQuestion()
    scenes: Annotated[StrictInt, Field(ge=1, le=MOST_SCENES)] = DEFAULT_SCENES

    @field_validator('robot', 'tasks', mode='wrap')
    @classmethod
    def _is_a_path_or_written_out(cls, given: object, validate: Any) -> Any:
        try:
            return validate(given)
        except ValueError:
            raise ValueError("give a file's path, or what that file would hold") from None

    @field_validator('question', mode='before')
    @classmethod
    def _read_on_as_a_word(cls, keys: object) -> object:
        if isinstance(keys, dict):  # YAML reads `on` as true
            return {'on' if key is True else key: value for key, value in keys.items()}
        if keys is not None:
            raise ValueError('expected keys, as in {policies: [new, old], margin: 0.1}')
        return {}


@dataclass(frozen=True)
class Lab:
    """Holds a lab file, with its defaults filled in. Its robot is read by `lab.sites`."""

    path: Path
    folder: Path  # for all of its data
    settings: ArenaSettings
    robot: str | dict[str, Any]
    policies: dict[str, LabPolicy]  # those of the question, in its order
    question: Question  # which names them without their revisions
    measure: Measure
    tasks: tuple[Task, ...]
    scenes: int

    @property
    def report(self) -> Path:
        return beside(self.path, f'{self.path.stem}-report.html')


def read_lab(path: Path) -> Lab:
    if not path.exists():
        raise UserError(f'there is no {path}: `colosseum lab init` writes one')
    file = read_yaml(LabFile, path)
    settings = file.settings(path)
    try:
        policies = _asked_about(file)
        asked = file.question.model_dump(exclude={'policies'})
        try:
            question, measure = state_question(tuple(policies), **asked)
        except UserError as error:
            raise UserError(f'question: {error}') from None
        tasks = _read_tasks(file, path)
    except UserError as error:
        raise UserError(f'{path}: {error}') from None
    folder = file.folder(path)
    return Lab(path, folder, settings, file.robot, policies, question, measure, tasks, file.scenes)


def _asked_about(file: LabFile) -> dict[str, LabPolicy]:
    """Return the question's policies, each with the file's keys that it does not give itself."""
    shared = file.model_dump(include=set(Serving.model_fields))
    policies = {}
    for name in file.question.policies or file.policies:
        if name not in file.policies:
            raise UserError(f'question.policies: {unknown("policy", name, file.policies)}')
        if name in policies:
            raise UserError(f'question.policies: {name} is listed twice')
        own = file.policies[name]
        inherited = {key: shared[key] for key in shared.keys() - own.model_fields_set}
        policies[name] = own.model_copy(update=inherited)
    return policies


def _read_tasks(file: LabFile, path: Path) -> tuple[Task, ...]:
    if isinstance(file.tasks, str):
        return read_tasks(beside(path, file.tasks))
    return parse_tasks(file.tasks, 'tasks') if file.tasks else ()
