"""A site as a ROS engineer finds it: blind, described, confined, and apart from its neighbours."""

import gc
import importlib
import ipaddress
import os
import re
import threading
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Image, JointState

from harness import destroy, wait_for
from harness.lab import POLICIES, node_processes
from harness.published import colosseum
from rc_runtime import qos, topics
from rc_runtime.scheduling import every
from wire_fakes.so101 import TORQUE, FakeSo101

NODES = ('driver', 'safety_monitor', 'policy_bridge', 'trial_manager', 'recorder')


def call(node, kind, name, **fields):
    client = node.create_client(kind, name)
    assert client.wait_for_service(30)
    replies = SimpleQueue()
    client.call_async(kind.Request(**fields)).add_done_callback(replies.put)
    return replies.get(timeout=30).result()


def parameter_names(node, owner):
    return call(node, ListParameters, f'{owner}/list_parameters').result.names


def overhear(node):
    """Collect the bytes of every topic in the site's namespace, of the logs and of diagnostics."""
    heard = {}
    for topic, (kind, *_) in node.get_topic_names_and_types():
        if topic.startswith(node.get_namespace() + '/') or topic in ('/rosout', '/diagnostics'):
            if not (publishers := node.get_publishers_info_by_topic(topic)):
                continue
            offered = publishers[0].qos_profile
            profile = QoSProfile(
                depth=100, reliability=offered.reliability, durability=offered.durability
            )
            package, folder, name = kind.split('/')
            module = importlib.import_module(f'{package}.{folder}')
            if name.endswith('_FeedbackMessage'):
                message = getattr(module, name.partition('_')[0]).Impl.FeedbackMessage
            else:
                message = getattr(module, name)
            heard[topic] = []
            node.create_subscription(message, topic, heard[topic].append, profile, raw=True)
    return heard


def test_nothing_at_the_site_ties_a_policy_to_a_side(lab, site):
    operator, node = site.operator, site.operator.node
    operator.safety(lambda state: not state.blockers)
    wait_for(lambda: node.count_publishers(f'/{site.name}/{topics.POLICY_CHUNKS}'), 'the bridge')
    heard = overhear(node)
    # Each policy crashes with its own name in the error.
    pair = operator.claim('crash')
    operator.run_side(0.1)
    operator.run_side(0.2)
    operator.submit('B')

    names = [name.encode() for name in POLICIES]
    kept = wait_for(
        lambda: (
            (rows := lab.query('select words from rollouts where assignment_id = ?', pair))[1:]
            and str(rows)
        ),
        "the relay's records",
    )
    assert all(f'the secret words of {name}' in kept for name in POLICIES)

    places = {topic: b''.join(messages) for topic, messages in heard.items()}
    for topic in (topics.TRIAL_STATE, topics.POLICY_CHUNKS, topics.SAFETY_STATE):
        assert places[f'/{site.name}/{topic}']
    for owner in NODES:
        values = call(
            node, GetParameters, f'{owner}/get_parameters', names=parameter_names(node, owner)
        )
        places[owner] = str(values).encode()
    for path in [*site.folder.rglob('*'), lab.arena.log]:
        places[path] = path.name.encode() + (path.read_bytes() if path.is_file() else b'')
    assert pair.encode() in places[site.folder / 'data' / 'journal.db-wal']
    leaks = [place for place, text in places.items() if any(n in text for n in [*names, b'secret'])]
    assert leaks == []


def test_every_node_describes_its_parameters_and_reports_its_health(site):
    node = site.operator.node
    for owner in NODES:
        own = set(parameter_names(node, owner)) - {'use_sim_time', 'start_type_description_service'}
        reply = call(node, DescribeParameters, f'{owner}/describe_parameters', names=list(own))
        assert 'embodiment' in own
        assert len(reply.descriptors) == len(own)
        assert all(each.description and each.read_only for each in reply.descriptors)

    healthy = set()

    def note(message):
        healthy.update(status.name for status in message.status if status.level == status.OK)

    node.create_subscription(DiagnosticArray, '/diagnostics', note, qos.EVENT)
    expected = {'/arena/rating_node', *(f'/{site.name}/{owner}' for owner in NODES)}
    wait_for(lambda: healthy >= expected, lambda: f'not healthy: {expected - healthy}')


def test_the_docs_name_every_topic_and_service(site):
    node, prefix = site.operator.node, f'/{site.name}/'
    written = (Path(__file__).parents[1] / 'docs/architecture.md').read_text()
    site.operator.safety(lambda state: not state.blockers)
    names = [name for name, _ in node.get_topic_names_and_types() if '/_action/' not in name]
    names = [re.sub(r'cameras/\w+', 'cameras/NAME', name) for name in names]
    names += [
        prefix + name.rpartition('/')[2]
        for name, (kind,) in node.get_service_names_and_types()
        if name.startswith(prefix) and kind.startswith(('rc_msgs/srv', 'std_srvs'))
    ]
    own = {name.removeprefix(prefix) for name in names if name.startswith(prefix)}
    assert len(own) > 20
    assert {name for name in own if f'`{name}`' not in written} == set()


def test_every_socket_is_on_loopback(lab, site):
    nodes = node_processes(site.program.process.pid) + node_processes(lab.arena.process.pid)
    assert len(nodes) > len(NODES) + 1
    for process in nodes:
        addresses = [ipaddress.ip_address(each.laddr.ip) for each in process.net_connections()]
        assert addresses
        assert all((getattr(a, 'ipv4_mapped', None) or a).is_loopback for a in addresses)


def test_only_frames_go_by_shared_memory_whose_locks_a_dead_node_would_keep(site):
    def ports(files):
        return {int(n) for file in files for n in re.findall(r'fastrtps_port(\d+)', file.path)}

    site.operator.safety(lambda state: not state.blockers)
    nodes = {name: site.node(name) for name in NODES}
    # A node keeps the lock file of each port that it listens on, and maps those it sends to.
    # The highest is for its topics, and the other for news of the ROS graph.
    port = {name: max(ports(node.open_files())) for name, node in nodes.items()}

    def receivers(name):
        mapped = ports(nodes[name].memory_maps())
        return {other for other in NODES if other != name and port[other] in mapped}

    watching = {'safety_monitor', 'policy_bridge', 'recorder'}
    wait_for(lambda: receivers('driver') == watching, lambda: str(receivers('driver')))
    assert not any(receivers(name) for name in NODES if name != 'driver')


def test_a_second_source_of_joint_states_latches_a_stop(site):
    operator = site.operator
    operator.claim('swing')
    operator.start()
    intruder = operator.node.create_publisher(JointState, topics.JOINT_STATES, qos.COMMAND)
    assert 'more than one' in operator.safety(lambda state: state.stop_reason).stop_reason
    destroy(operator.node, intruder)
    operator.drop()


@pytest.mark.skipif(os.geteuid() != 0, reason='only root is sure to be allowed a higher priority')
def test_a_simulated_robot_gets_a_busy_core_first_but_its_cameras_do_not(site):
    site.operator.safety(lambda state: not state.blockers)
    (driver,) = node_processes(site.program.process.pid, '.driver')
    threads = [thread.id for thread in driver.threads()]
    ahead = [thread for thread in threads if os.getpriority(os.PRIO_PROCESS, thread) < os.nice(0)]
    assert ahead == [driver.pid]


def test_two_sites_do_not_disturb_each_other_and_ctrl_c_leaves_nothing(lab, site):
    other = lab.add_site()
    other.program.start()
    here, there = site.operator, other.operator
    there.safety(lambda state: not state.blockers)
    at_rest = there.held_pose()
    # However long the other site takes to end, neither the timeout nor a late call ends this one.
    pair = here.claim('swing in long chunks', timeout=600.0)
    here.start_swinging()
    assert abs(there.held_pose() - at_rest).max() < 0.01

    there.console.stop()
    there.safety(lambda state: state.mode == 'stopped')
    assert there.claim('say done') != pair
    family = psutil.Process(other.program.process.pid).children(recursive=True)
    other.program.stop()
    assert len(family) == len(NODES)
    assert not any(process.is_running() for process in family)
    assert other.program.process.returncode == 0
    assert 'Traceback' not in other.program.log.read_text()

    assert here.safety().mode == 'armed', (lab.endings(pair), other.program.log.read_text())
    here.do('finish')
    here.score(0.5)
    here.drop()
    assert lab.endings(pair) == [('A', 'finished')]


@pytest.fixture
def earlier_threads():
    return set(threading.enumerate())


@pytest.fixture
def arm(tmp_path):
    arm = FakeSo101(tmp_path)
    yield arm
    arm.unplug()


@pytest.fixture
def real_site(lab, earlier_threads, arm):
    """An SO-101 on faked servos, whose cameras are noise from the operator's node."""
    site = lab.add_site(
        backend='feetech',
        backend_options={'port': str(arm.port), 'calibration': str(arm.file)},
        cameras={name: {'topic': f'/usb/{name}'} for name in arm.embodiment.cameras},
    )
    node = site.operator.node
    cameras = [node.create_publisher(Image, f'/usb/{name}', 1) for name in arm.embodiment.cameras]

    def publish():
        for camera in cameras:
            frame = Image(width=32, height=32, step=32, encoding='mono8', data=os.urandom(32 * 32))
            frame.header.stamp = node.get_clock().now().to_msg()
            camera.publish(frame)

    every(node, 1 / 30, publish)
    # The servos are a thread of this process, and have 25 ms to answer. So neither a collection
    # nor a thread that waits for a core may keep the GIL. The site inherits from the main thread.
    gc.freeze()
    for thread in set(threading.enumerate()) - earlier_threads:
        with suppress(PermissionError, ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, thread.native_id, -20)
    yield site
    gc.unfreeze()
    site.program.stop()
    site.operator.close()
    lab.sites.remove(site)


def test_a_real_so101_cannot_move_until_its_wrist_is_confirmed(real_site, arm):
    site, operator = real_site, real_site.operator
    arm.place(arm.embodiment.vector('home') + 0.15)
    site.program.start()
    state = operator.safety(lambda state: len(state.blockers) == 1)
    assert 'wrist_roll is not confirmed' in state.blockers[0]
    wait_for(lambda: 'wrist_roll' in operator.ask('home').message, 'Home to be refused')
    site.program.stop()
    assert arm.changes == 0

    site.confirm_wrist()
    assert (site.folder / 'data/workspace.png').exists()
    site.program.start()
    operator.do('home')
    wait_for(lambda: arm.changes, 'the servos to be commanded')


def test_a_real_so101_goes_limp_only_when_its_site_is_stopped_and_the_user_agrees(real_site, arm):
    def torques():
        return [servo[TORQUE] for servo in arm.servos.values()]

    release = 'site', 'release', real_site.config
    real_site.confirm_wrist()
    for servo in arm.servos.values():
        servo.memory[TORQUE] = 1
    real_site.program.start()
    real_site.node('driver')
    assert 'the site is running' in colosseum(*release, '--yes', fails=True)
    real_site.program.stop()
    assert 'will fall' in colosseum(*release, fails=True)
    assert torques() == [1] * 6

    arm.deaf = {2}
    assert 'still hold: shoulder_lift' in colosseum(*release, '--yes', fails=True)
    arm.deaf = set()
    assert 'is limp' in colosseum(*release, '--yes')
    assert torques() == [0] * 6
