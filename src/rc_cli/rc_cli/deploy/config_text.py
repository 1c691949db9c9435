"""Writes the lines of a commented config, and creates its file."""

import json
import textwrap
from collections.abc import Iterable
from pathlib import Path

import yaml

from rc_core.errors import UserError


def comment(text: str, indent: str = '') -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=f'{indent}# ', subsequent_indent=f'{indent}# ')


def entry(key: str, value: object) -> str:
    plain = json.loads(json.dumps({key: value}, default=str))
    flow = yaml.safe_dump(plain, default_flow_style=True, sort_keys=False, width=10_000)
    return flow.strip()[1:-1]


def create_config(path: Path, lines: Iterable[str]) -> None:
    text = '\n'.join(lines) + '\n'
    try:
        with path.open('x', encoding='utf-8') as config:
            config.write(text)
    except FileExistsError:
        raise UserError(f'{path} already exists, and is left as it is: name another file') from None
    except OSError as error:
        raise UserError(f'{path}: {error.strerror}') from None
