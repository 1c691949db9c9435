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
# Each of these resolves for Jazzy on Ubuntu 24.04, in ros/rosdistro at commit
# 8468e88ccd523427f9131e39d2af0938f1c298b2: it has an Ubuntu package in rosdep/base.yaml or
# rosdep/python.yaml, or is released in jazzy/distribution.yaml. Look a key up there before you add
# it. A library that is not there belongs in pyproject.toml's `jazzy` group.
CHECKED_KEYS = {
    'action_msgs',
    'ament_cmake',
    'ament_index_python',
    'cv_bridge',
    'diagnostic_msgs',
    'launch',
    'launch_ros',
    'launch_testing',
    'launch_testing_ament_cmake',
    'python3-certifi',
    'python3-click',
    'python3-cryptography',
    'python3-dateutil',
    'python3-filelock',
    'python3-flask',
    'python3-grpcio',
    'python3-jinja2',
    'python3-matplotlib',
    'python3-msgpack',
    'python3-numpy',
    'python3-opencv',
    'python3-pil',
    'python3-protobuf',
    'python3-psutil',
    'python3-pytest',
    'python3-qtpy',
    'python3-scipy',
    'python3-tabulate',
    'python3-werkzeug',
    'python3-yaml',
    'python3-zmq',
    'rcl_interfaces',
    'rclpy',
    'rmw_fastrtps_cpp',
    'ros2launch',
    'rosidl_default_generators',
    'rosidl_default_runtime',
    'rqt_gui',
    'rqt_gui_py',
    'sensor_msgs',
    'std_msgs',
    'std_srvs',
    'trajectory_msgs',
}
# What requirements/jazzy.txt installs, by the name that is imported.
JAZZY_MODULES = {
    'grpc_health' if name == 'grpcio-health-checking' else name.replace('-', '_')
    for name in (Requirement(line).name for line in FULL['dependency-groups']['jazzy'])
} - {'numpy'}  # from rosdep too: the group only keeps pip from replacing it with NumPy 2
# Only an extra or a vendor's library brings these.
OPTIONAL_MODULES = {
    'anthropic',
    'arviz',
    'boto3',
    'botocore',
    'can',
    'cyclonedds',
    'franka_msgs',
    'huggingface_hub',
    'i2rt',
    'lerobot',
    'openai',
    'peft',
    'pymc',
    'pytensor',
    'rustypot',
    'safetensors',
    'torch',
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
    needed = imported - {package} - set(sys.stdlib_module_names) - JAZZY_MODULES - OPTIONAL_MODULES
    missing = [m for m in needed if not declared & {m, f'python3-{m}', ROSDEP_KEYS.get(m)}]
    assert missing == []


@pytest.mark.parametrize('folder', ['.', *(f'src/{name}' for name in PACKAGES)])
def test_a_manifest_has_only_keys_that_rosdistro_was_seen_to_have(folder):
    manifest = parse_package(ROOT / folder)
    kinds = ('build', 'buildtool', 'build_export', 'buildtool_export', 'exec', 'test', 'doc')
    keys = {depend.name for kind in kinds for depend in manifest[f'{kind}_depends']}
    assert keys - CHECKED_KEYS - set(PACKAGES) == set()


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


def read_pins(file):
    lines = (ROOT / 'requirements' / file).read_text().splitlines()
    return dict(line.split()[0].split('==') for line in lines if '==' in line)


@pytest.mark.parametrize(
    ('file', 'requirements'),
    [
        ('run.txt', FULL['project']['dependencies']),
        ('jazzy.txt', FULL['dependency-groups']['jazzy']),
    ],
)
def test_the_pinned_requirements_satisfy_the_project_and_name_none_of_its_packages(
    file, requirements
):
    pins = read_pins(file)
    for requirement in map(Requirement, requirements):
        assert pins[requirement.name] in requirement.specifier
    assert not [name for name in pins if name.startswith(('rc-', 'robocolosseum'))]
