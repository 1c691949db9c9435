"""Reads what a LeRobot dataset says of itself, in meta/info.json."""

import json
import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, model_validator

from rc_core.datasets.manifests import file_errors
from rc_core.errors import UserError
from rc_core.models import Model, parse

INFO = 'meta/info.json'
MAX_JSON_BYTES = 16 * 1024**2

# Only plain fields, such as {chunk_index:03d}: `str.format` can do much more.
_Template = Annotated[str, Field(pattern=r'^([\w./=-]|\{\w+(:0?\dd)?\})+$', max_length=200)]


class LenientModel(Model):
    """Reads a part of another program's format, and ignores the keys that do not matter."""

    model_config = ConfigDict(from_attributes=False)

    @model_validator(mode='before')
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        return data


class Feature(LenientModel):
    """Describes one column or video of a dataset."""

    dtype: str
    shape: tuple[int, ...] = ()
    names: Any = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def value_names(self) -> list[str]:
        """Empty unless each value has one. Writers nest them in a list or under a key, or not."""
        names = list(self.names.values()) if isinstance(self.names, dict) else self.names
        if isinstance(names, list) and len(names) == 1:
            names = names[0]
        named = isinstance(names, list) and all(isinstance(name, str) for name in names)
        return names if named and len(names) == self.size else []


class Info(LenientModel):
    """Validates a dataset's meta/info.json."""

    codebase_version: Literal['v2.0', 'v2.1', 'v3.0']
    robot_type: str | None = None
    fps: Annotated[float, Field(gt=0)]
    total_episodes: int
    total_frames: int
    chunks_size: Annotated[int, Field(ge=1)] = 1000
    data_path: _Template
    video_path: _Template | None = None
    features: dict[str, Feature]

    def keys_of(self, *dtypes: str) -> list[str]:
        return [key for key, feature in self.features.items() if feature.dtype in dtypes]

    @property
    def vectors(self) -> dict[str, list[str]]:
        """The features that make up the state and the action, by LeRobot's names or openpi's."""
        choices = {
            'state': (['observation.state'], ['state'], ['joint_position', 'gripper_position']),
            'action': (['action'], ['actions']),
        }
        vectors = {}
        for role, layouts in choices.items():
            present = [keys for keys in layouts if self.features.keys() >= set(keys)]
            if not present:
                raise UserError(f'{INFO} has no feature {layouts[0][0]}')
            vectors[role] = present[0]
        return vectors


def read_info(folder: Path) -> Info:
    if not (folder / INFO).is_file():
        deeper = [*folder.glob(f'*/{INFO}'), *folder.glob(f'*/*/{INFO}')]
        hint = f': did you mean {min(deeper).parents[1]}?' if deeper else ''
        raise UserError(f'it has no {INFO}, so it is no LeRobot dataset{hint}')
    (document,) = read_json(folder, INFO)
    return parse(Info, document, INFO)


def read_json(folder: Path, path: str) -> list[object]:
    """One document, or one for each line of a .jsonl file."""
    with file_errors():
        if (folder / path).stat().st_size > MAX_JSON_BYTES:
            raise UserError(f'{path} is larger than the limit of {MAX_JSON_BYTES >> 20} MB')
        content = (folder / path).read_bytes()
    texts = filter(bytes.strip, content.splitlines()) if path.endswith('.jsonl') else [content]
    try:
        return [json.loads(text) for text in texts]
    except (ValueError, RecursionError) as error:
        raise UserError(f'{path} is not valid JSON: {error}') from None
