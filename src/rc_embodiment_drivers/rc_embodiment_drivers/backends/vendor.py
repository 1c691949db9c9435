"""Checks what a backend needs before it touches a vendor's library or a robot."""

import shlex
import socket
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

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
        missing = f"the robot's library is missing ({error})"
        if _pip_is_barred():
            raise UserError(
                f"{missing}. Install it as the robot's page in docs/robots shows for ROS 2 Jazzy"
            ) from None
        pip = f'{shlex.quote(sys.executable)} -m pip install'
        commands = ' && '.join(f'{pip} {arguments}' for arguments in installs)
        raise UserError(f'{missing}. Run: {commands}') from None


def _pip_is_barred() -> bool:
    """Whether this is a system's own Python, such as Jazzy's, which pip refuses to add to."""
    marker = Path(sysconfig.get_path('stdlib'), 'EXTERNALLY-MANAGED')
    return sys.prefix == sys.base_prefix and marker.exists()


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
