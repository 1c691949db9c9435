"""The colcon manifests, the pip builds and the code all tell the same story."""

import ast
import subprocess
import sys
from pathlib import Path

import grimp
import pytest
import tomllib
from catkin_pkg.package import parse_package
from packaging.requirements import Requirement

ROOT = Path(__file__).parent.parent
PACKAGES = sorted(path.parent.name for path in ROOT.glob('src/*/package.xml'))
PYTHON_PACKAGES = [name for name in PACKAGES if name != 'rc_msgs']
FULL = tomllib.loads((ROOT / 'pyproject.toml').read_text())
NO_ROS = tomllib.loads((ROOT / 'no-ros/pyproject.toml').read_text())

ROSDEP_KEYS = {
    'cv2': 'python3-opencv',
    'google': 'python3-protobuf',
    'grpc': 'python3-grpcio',
    'PIL': 'python3-pil',
}
# These come from requirements/jazzy.txt, or are optional extras.
FROM_PIP = {
    'anthropic',
    'arviz',
    'av',
    'boto3',
    'botocore',
    'can',
    'charset_normalizer',
    'cyclonedds',
    'grpc_health',
    'i2rt',
    'lerobot',
    'mcap',
    'mujoco',
    'openai',
    'pyarrow',
    'pydantic',
    'pymc',
    'pytensor',
    'python_calamine',
    'rustypot',
    'simplejpeg',
    'sqlite_utils',
    'supervisor',
    'torch',
    'waitress',
    'websockets',
    'unitree_sdk2py',
}


def entry_points(package):
    tree = ast.parse((ROOT / 'src' / package / 'setup.py').read_text())
    keywords = [k for k in ast.walk(tree) if getattr(k, 'arg', None) == 'entry_points']
    return ast.literal_eval(keywords[0].value) if keywords else {}


def test_colcon_finds_every_package():
    listed = subprocess.check_output(
        [sys.executable, '-m', 'colcon', '--log-base', '/dev/null', 'list', '--names-only'],
        cwd=ROOT,
        text=True,
    )
    assert listed.split() == sorted(['rc_bringup', *PACKAGES])
    assert {depend.name for depend in parse_package(ROOT).exec_depends} >= set(PACKAGES)


@pytest.mark.parametrize('package', PYTHON_PACKAGES)
def test_a_manifest_declares_all_that_its_package_imports(package):
    manifest = parse_package(ROOT / 'src' / package)
    manifest.validate()
    assert manifest.version == FULL['project']['version']
    declared = {depend.name for depend in manifest.exec_depends}
    graph = grimp.build_graph(package, include_external_packages=True, cache_dir=None)
    imported = {module.partition('.')[0] for module in graph.modules}
    needed = imported - {package} - set(sys.stdlib_module_names) - FROM_PIP
    missing = [m for m in needed if not declared & {m, f'python3-{m}', ROSDEP_KEYS.get(m)}]
    assert missing == []


def test_the_wheel_has_every_package_and_backend():
    wheel = FULL['tool']['scikit-build']['wheel']['packages']
    assert wheel == [f'src/{name}/{name}' for name in PYTHON_PACKAGES]
    group = 'robocolosseum.backends'
    backends = {line for name in PYTHON_PACKAGES for line in entry_points(name).get(group, [])}
    assert backends == {f'{k} = {v}' for k, v in FULL['project']['entry-points'][group].items()}


def test_the_build_without_ros_is_the_same_distribution_with_fewer_requirements():
    full, light = FULL['project'], NO_ROS['project']
    assert (light['name'], light['scripts']) == (full['name'], full['scripts'])
    assert light['version'] == f'{full["version"]}+noros'
    assert {line.partition(';')[0] for line in light['dependencies']} < set(full['dependencies'])


def test_the_pinned_requirements_satisfy_the_project_and_name_none_of_its_packages():
    lines = (ROOT / 'requirements/run.txt').read_text().splitlines()
    pins = dict(line.split()[0].split('==') for line in lines if '==' in line)
    for requirement in map(Requirement, FULL['project']['dependencies']):
        assert pins[requirement.name] in requirement.specifier
    assert not [name for name in pins if name.startswith(('rc-', 'robocolosseum'))]
