"""Answers an `Environment` from inside its child process. Each function is one of its calls."""

import time
import traceback
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict, ParseDict

from rc_core.errors import UserError
from rc_core.proto.v1.policy_pb2 import FromPolicy, ToPolicy
from rc_policy_sdk.bridges.bridge import Bridge
from rc_policy_sdk.check.report import save_images
from rc_policy_sdk.episodes import Episodes
from rc_policy_sdk.loader import PolicyLoader
from rc_policy_sdk.policy import Entry
from rc_policy_sdk.sources import Source


class _Loaded:
    """Holds the loaded policy, and what it has replied to the latest message."""

    def __init__(self, entry: Entry) -> None:
        self.loader = PolicyLoader([entry])
        self.policy = self.loader.load(entry)
        self.replies: list[FromPolicy] = []
        self.episodes = Episodes(self.loader, self.replies.append, lambda *_: None)


_entries: list[Entry] = []
_loaded: list[_Loaded] = []  # one at most


def _reported(function: Callable[..., object]) -> Callable[..., dict[str, object]]:
    @wraps(function)
    def report(*arguments: object) -> dict[str, object]:
        try:
            return {'result': function(*arguments)}
        except UserError as error:
            return {'error': str(error)}
        except (Exception, SystemExit):  # noqa: BLE001 - whatever a policy's own code raises
            return {'error': traceback.format_exc().strip()}

    return report


@_reported
def add_entries(flags: dict[str, Any]) -> list[dict[str, Any]]:
    """Describes each entry of a `Source`, with the number by which to load it."""
    if flags.keys() != {field.name for field in fields(Source)}:
        raise UserError('that environment has another version of this SDK: install this one there')
    first = len(_entries)
    _entries.extend(Source(**flags).entries())
    names = [field.name for field in fields(Entry) if field.name != 'load']
    return [
        {'number': number} | {name: getattr(entry, name) for name in names}
        for number, entry in enumerate(_entries[first:], first)
    ]


@_reported
def load(number: int) -> None:
    if _loaded:
        raise UserError('an environment holds one loaded policy at a time')
    _loaded.append(_Loaded(_entries[number]))


@_reported
def unload() -> None:
    if _loaded:
        _loaded.pop().loader.close()


@_reported
def answer(message: dict[str, Any]) -> list[dict[str, Any]]:
    (loaded,) = _loaded
    loaded.replies.clear()
    loaded.episodes.answer(ParseDict(message, ToPolicy()), time.monotonic())
    return [MessageToDict(reply) for reply in loaded.replies]


@_reported
def save_sent_images(folder: str) -> bool:
    policy = _loaded[0].policy
    sent = policy.sent if isinstance(policy, Bridge) else None
    if sent:
        save_images(sent.images, Path(folder))
    return sent is not None
