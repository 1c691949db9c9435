"""What a backend checks before it touches a vendor's library or a robot."""

import shlex
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rc_core.embodiment import Embodiment, load_embodiment
from rc_core.errors import UserError


def require_embodiment(backend: str, drives: Sequence[str], embodiment: Embodiment) -> None:
    """A copy of a shipped file may change its limits, but the wiring rests on the joints' order."""
    if embodiment.name not in drives:
        raise UserError(
            f'the {backend} backend drives {", ".join(drives)}, not {embodiment.name}: '
            "change the config's backend or its embodiment"
        )
    names = load_embodiment(embodiment.name).joint_names
    if embodiment.joint_names != names:
        raise UserError(f'the {backend} backend needs these joints, in order: {", ".join(names)}')


@contextmanager
def vendor_imports(*installs: str) -> Iterator[None]:
    """Turn a failed import into the commands that mend it. Each install is arguments for pip."""
    try:
        yield
    except ImportError as error:
        pip = f'{shlex.quote(sys.executable)} -m pip install'
        commands = ' && '.join(f'{pip} {arguments}' for arguments in installs)
        raise UserError(f"the robot's library is missing ({error}). Run: {commands}") from None


def claim_device(name: str) -> socket.socket:
    """Keep a second driver off a bus that the system would share. Close the result to let go."""
    claim = socket.socket(socket.AF_UNIX)
    try:
        # An abstract name needs no file, is the same for every user, and goes when its owner dies.
        claim.bind(f'\0robocolosseum-{name}')
    except OSError:
        claim.close()
        raise UserError(
            f'another driver is already running on {name}: stop that site first'
        ) from None
    return claim
