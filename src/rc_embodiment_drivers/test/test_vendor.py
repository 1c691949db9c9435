import shlex
import sys
import sysconfig
from pathlib import Path

import pytest
import tomllib
import yaml

from rc_core.backend import Connection, backend_options, find_backend
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_embodiment_drivers import backends
from rc_embodiment_drivers.backends.vendor import vendor_imports

ROOT = Path(__file__).parents[3]
EXTRAS = tomllib.loads((ROOT / 'pyproject.toml').read_text())['project']['optional-dependencies']


@pytest.mark.parametrize(
    ('robot', 'library'), [('so101', 'rustypot'), ('yam', 'i2rt'), ('g1', 'unitree_sdk2py')]
)
def test_a_missing_library_gets_the_install_command_of_its_page(robot, library, monkeypatch):
    for module in [library, *(name for name in sys.modules if name.startswith(f'{library}.'))]:
        monkeypatch.setitem(sys.modules, module, None)
    for importer in ('i2rt_arm', 'unitree_parts'):
        monkeypatch.delitem(sys.modules, f'{backends.__name__}.{importer}', raising=False)
        monkeypatch.delattr(backends, importer, raising=False)
    config = yaml.safe_load((ROOT / f'config/{robot}.yaml').read_text())
    options = backend_options(config['backend'], config['backend_options'])
    with pytest.raises(UserError, match='library is missing') as error:
        find_backend(config['backend'])(Connection(load_embodiment(robot), options))
    commands = str(error.value).partition('Run: ')[2]
    assert set(EXTRAS[robot]) <= set(shlex.split(commands))
    page = (ROOT / f'docs/robots/{robot}.md').read_text()
    for command in commands.split(' && '):
        arguments = command.partition(' -m pip ')[2]
        assert arguments in page
        assert 'robocolosseum' not in arguments


def test_a_systems_own_python_gets_no_command_that_its_pip_would_refuse(tmp_path, monkeypatch):
    (tmp_path / 'EXTERNALLY-MANAGED').touch()
    monkeypatch.setattr(sysconfig, 'get_path', lambda _: tmp_path)
    monkeypatch.setattr(sys, 'prefix', sys.base_prefix)
    with pytest.raises(UserError, match=r'shows for ROS 2 Jazzy$'), vendor_imports('library'):
        raise ImportError


def test_an_embodiment_file_with_its_joints_reordered_is_refused(feetech_device):
    robot = feetech_device.embodiment
    feetech_device.embodiment = robot.model_copy(update={'joints': robot.joints[::-1]})
    with pytest.raises(UserError, match='in order: shoulder_pan'):
        feetech_device.connect()
