"""Names everything that `make` needs and this machine lacks. Runs before .venv exists."""

import ctypes
import importlib.util
import os
import shutil
import sys
import sysconfig
from pathlib import Path

# What MuJoCo renders through, and what Qt loads even without a display, with Debian's packages.
LIBRARIES = {
    'libEGL.so.1': 'libegl1',
    'libEGL_mesa.so.0': 'libegl-mesa0',
    'libGL.so.1': 'libgl1',
}


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def problems() -> list[str]:
    if sys.platform != 'linux':
        return ['Missing: Linux. The ROS 2 wheels exist for no other system.']
    if os.environ.get('ROS_DISTRO'):
        return [
            'ROS 2 is sourced in this shell, and make would install a second one over it. '
            'Open a shell without it, or follow "With ROS 2 Jazzy" in the README.'
        ]
    if sys.version_info[:2] not in ((3, 11), (3, 12)):
        return [f'Missing: Python 3.11 or 3.12; this is {sys.version.split()[0]}. Set PYTHON=.']
    needs = {
        "Python's venv module (apt: python3-venv)": importlib.util.find_spec('ensurepip'),
        "Python's headers (apt: python3-dev)": Path(
            sysconfig.get_path('include'), 'Python.h'
        ).exists(),
        'a C++ compiler (apt: g++)': shutil.which(os.environ.get('CXX', 'c++').split()[0]),
        **{f'Mesa: {name} (apt: {package})': loads(name) for name, package in LIBRARIES.items()},
    }
    return [f'Missing: {need}.' for need, found in needs.items() if not found]


if __name__ == '__main__':
    sys.exit('\n'.join(problems()) or 0)
