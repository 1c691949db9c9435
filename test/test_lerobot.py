"""Against the real LeRobot, in its own environment, with tiny networks of random weights.

Importing it takes seconds, so two processes serve all tests. In one, our SDK runs the checkpoints.
The other makes and damages them, and runs LeRobot's own loop.
"""

import json
import os
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from rc_cli.main import main
from rc_core.child_process import ChildProcess, variables_for
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.wire import decode_frame, encode_frame
from rc_policy_sdk.cli import check_command
from rc_policy_sdk.environments import Environment
from rc_policy_sdk.loader import PolicyLoader
from rc_policy_sdk.sources import Source
from rc_sim.offline.relay import LocalRelay
from rc_sim.offline.rollout import run_rollout
from rc_sim.offline.site import OfflineSite
from rc_sim.task import TASK

ROOT = Path(__file__).parents[1]
PYTHON = Path(os.environ.get('LEROBOT_PYTHON', ROOT / '.venv-lerobot/bin/python'))
pytestmark = pytest.mark.skipif(
    not PYTHON.exists(), reason="needs LeRobot's environment: run `make lerobot`"
)

ROBOT = load_embodiment('so101')
TO_MODEL = np.array([180 / np.pi] * 5 + [100])
TOLERANCE = 1e-4  # degrees, or percent of the gripper's travel
DELAY = 4  # steps that an overlapping call takes
RELATIVE = {'use_relative_actions': True}
MEMORY = {'use_visual_memory': True, 'memory_frames': 3, 'memory_stride': 2}


class LeRobot:
    def __init__(self, folder):
        self.folder = folder
        self._made = 0
        self.own = ChildProcess('own_loop', python=self._python('own', ''))
        self.environment = Environment(self._python('ours', 'import tiny_models as m; m.shrink()'))
        # Both import at once.
        imported = self.own.call('train', 'act', str(folder / 'act'), {}, seconds=250)
        with pytest.raises(UserError, match='give one of'):
            self.environment.entries(source())
        imported.result()

    def _python(self, name, first):
        """Writes a Python that has this checkout's code, and runs `first` as it starts."""
        folder = self.folder / name
        folder.mkdir()
        (folder / 'sitecustomize.py').write_text(first)
        paths = folder, ROOT / 'test/lerobot_peer', ROOT / 'src/rc_core', ROOT / 'src/rc_policy_sdk'
        (folder / 'python').write_text(
            f'#!/bin/sh\nexport PYTHONPATH={shlex.quote(os.pathsep.join(map(str, paths)))}\n'
            f'export HF_HUB_OFFLINE=1 HF_HUB_CACHE={shlex.quote(str(self.folder / "hub"))}\n'
            'unset PYTHONDONTWRITEBYTECODE\n'  # compiling PyTorch takes longer than importing it
            f'OMP_NUM_THREADS=1 exec {shlex.quote(str(PYTHON))} "$@"\n'
        )
        (folder / 'python').chmod(0o755)
        return str(folder / 'python')

    def call(self, function, *arguments):
        plain = [str(value) if isinstance(value, Path) else value for value in arguments]
        return self.own.call(function, *plain, seconds=250).result()

    def new_folder(self):
        self._made += 1
        return self.folder / f'checkpoint-{self._made}'

    def train(self, kind, settings=None, shard_size=None):
        folder = self.new_folder()
        self.call('train', kind, folder, settings or {}, shard_size)
        return folder

    def adapter(self, base):
        folder = self.new_folder()
        self.call('train_adapter', base, folder, 'action_out_proj')
        return folder

    def entry(self, folder, *flags):
        flags = '--lerobot', str(folder), '--profile', 'so101_degrees', *flags
        (entry,) = self.environment.entries(source(*flags))
        return entry

    def load(self, folder, *flags):
        self.entry(folder, *flags).load().close()


def source(*flags):
    given = check_command.make_context('check', list(flags)).params
    return Source(**{name: given[name] for name in Source.__dataclass_fields__})


@pytest.fixture(scope='module')
def lerobot(tmp_path_factory):
    peer = LeRobot(tmp_path_factory.mktemp('lerobot'))
    with closing(peer.own), closing(peer.environment):
        yield peer


class Rollout:
    """Runs a policy through the SDK, the offline relay, the bridge's exchange and the monitor."""

    def __init__(self, policy, overlap, steps):
        self._policy, self._random = policy, np.random.default_rng(0)
        self.seen = []
        self.targets = np.full((steps + 100, 6), np.nan)
        site = OfflineSite.in_scene(ROBOT, 0)
        receive = site.monitor.receive

        def note(chunk):
            """A chunk takes over at the step that the monitor has reached."""
            rows, reached = np.reshape(chunk.values, (-1, 6)), site.monitor.report()['steps']
            self.targets[reached : chunk.first_step + len(rows)] = rows[
                reached - chunk.first_step :
            ]
            receive(chunk)

        site.monitor.receive = note
        relay = LocalRelay(self._call, ROBOT, self._take_pictures, steps, overlap=overlap)
        result = run_rollout(site, relay, call_seconds=DELAY / ROBOT.control_rate)
        assert result.ran_to_its_end, (relay.error, result.detail)
        assert result.record.steps == steps
        self.actions = self.targets[:steps] * TO_MODEL

    def _take_pictures(self):
        return {'top': self._random.integers(0, 256, (48, 64, 3), np.uint8)}

    def _call(self, observation):
        self.seen.append(observation)
        return self._policy(observation)

    def saved(self, folder):
        np.savez(
            folder / 'seen.npz',
            steps=[seen.step for seen in self.seen],
            states=[seen.positions * TO_MODEL for seen in self.seen],
            images=[decode_frame(encode_frame(seen.images['top'])) for seen in self.seen],
        )
        return folder / 'seen.npz'


def second_rollout(entry, steps):
    """The one before it would leave its mark on a model that was not reset."""
    with closing(PolicyLoader([entry])) as loader:
        for length in (3, steps):
            loader.begin(entry)
            rollout = Rollout(loader.load(entry), entry.overlap, length)
    return rollout


def assert_same(ours, theirs):
    assert np.ptp(theirs, axis=0).min() > 100 * TOLERANCE
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=TOLERANCE)


def assert_acts_as_in_the_synchronous_loop(lerobot, folder, calls):
    rollout = second_rollout(lerobot.entry(folder), 18)
    assert len(rollout.seen) == calls
    own = lerobot.call('synchronous', folder, TASK.instruction, rollout.saved(folder), 18)
    assert_same(rollout.actions, own)


@pytest.mark.parametrize(
    ('kind', 'settings', 'calls'),
    [
        ('act', {}, 3),
        ('act', {'temporal_ensemble_coeff': 0.01, 'n_action_steps': 1}, 18),
        ('diffusion', {}, 18),
        ('pi05', {}, 3),
        ('pi05', RELATIVE, 3),
        ('pi05', MEMORY, 18),
        ('pi05', MEMORY | RELATIVE, 18),
    ],
    ids=lambda value: '+'.join(value) if isinstance(value, dict) else None,
)
def test_the_monitor_gets_the_actions_of_lerobots_own_loop(lerobot, kind, settings, calls):
    assert_acts_as_in_the_synchronous_loop(lerobot, lerobot.train(kind, settings), calls)


@pytest.mark.parametrize(
    ('settings', 'mode'),
    [({}, 'guided'), (RELATIVE, 'guided'), ({'rtc_training_max_delay': 6}, 'trained')],
    ids=['guided', 'relative', 'trained'],
)
def test_overlap_gives_the_actions_of_lerobots_real_time_chunking(lerobot, settings, mode):
    folder = lerobot.train('pi05', settings)
    if mode == 'trained':
        change(folder / 'config.json', rtc_config={'mode': mode})
    entry = lerobot.entry(folder, '--overlap')
    assert entry.revision.endswith('+overlap')
    rollout = second_rollout(entry, 70)
    assert len(rollout.seen) >= 5
    assert all(seen.tail is not None for seen in rollout.seen[1:])
    recording = rollout.saved(folder)
    own = lerobot.call('real_time', folder, TASK.instruction, recording, 70, DELAY, mode)
    assert_same(rollout.actions, own)


def test_a_model_without_real_time_chunking_overlaps_only_if_it_has_no_memory(lerobot):
    rollout = second_rollout(
        lerobot.entry(lerobot.train('act', {'n_action_steps': 10}), '--overlap'), 20
    )
    assert rollout.seen[1].tail is not None
    with pytest.raises(UserError, match='must see every step'):
        lerobot.load(lerobot.train('diffusion'), '--overlap')


def change(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize('kind', ['act', 'pi0', 'pi05'])
@pytest.mark.parametrize('how', ['missing', 'misshapen'])
def test_a_checkpoint_without_one_of_its_weights_is_refused(lerobot, kind, how):
    folder = lerobot.train(kind)
    lerobot.load(folder)
    name = lerobot.call('damage', folder / 'model.safetensors', how)
    with pytest.raises(UserError, match=name):
        lerobot.load(folder)


def test_shards_run_unless_one_is_lost_or_the_loader_ignores_them(lerobot):
    folder = lerobot.train('act', shard_size='8MB')
    assert_acts_as_in_the_synchronous_loop(lerobot, folder, 3)
    max(folder.glob('model-*')).unlink()
    with pytest.raises(UserError, match='is missing'):
        lerobot.load(folder)
    with pytest.raises(UserError, match='reads no shards'):
        lerobot.load(lerobot.train('pi05', shard_size='100KB'))


def test_an_adapter_runs_on_its_base_model_and_both_must_be_whole(lerobot):
    base = lerobot.train('pi05')
    adapter = lerobot.adapter(base)
    assert_acts_as_in_the_synchronous_loop(lerobot, adapter, 3)

    change(adapter / 'adapter_config.json', base_model_name_or_path='lab/base')
    with pytest.raises(UserError, match='hf download lab/base'):
        lerobot.load(adapter)
    downloaded = lerobot.folder / 'hub/models--lab--base'
    shutil.copytree(base, downloaded / 'snapshots' / ('0' * 40))
    (downloaded / 'refs').mkdir()
    (downloaded / 'refs/main').write_text('0' * 40)
    lerobot.load(adapter)

    name = lerobot.call('damage', adapter / 'adapter_model.safetensors', 'missing')
    with pytest.raises(UserError, match=name):
        lerobot.load(adapter)

    adapter = lerobot.adapter(base)
    revision = lerobot.entry(adapter).revision
    name = lerobot.call('damage', base / 'model.safetensors', 'missing')
    assert lerobot.entry(adapter).revision != revision
    with pytest.raises(UserError, match=name):
        lerobot.load(adapter)


def test_a_checkpoint_of_a_later_lerobot_is_refused_in_words(lerobot):
    folder = lerobot.train('pi05')
    change(folder / 'config.json', setting_of_the_future=1)
    with pytest.raises(UserError, match=r'(?s)LeRobot cannot load .*setting_of_the_future'):
        lerobot.load(folder)


def test_a_user_checks_and_tries_a_checkpoint_whose_camera_is_top(lerobot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = ['--lerobot', str(lerobot.folder / 'act'), '--profile', 'so101_degrees']
    python = str(lerobot.folder / 'ours/python')
    with ThreadPoolExecutor() as pool:
        checking = pool.submit(
            subprocess.run,
            [python, '-m', 'rc_policy_sdk.cli', 'check', *flags, '--pose', '{elbow_flex: 0.2}'],
            env=variables_for(python),
            capture_output=True,
            text=True,
        )
        tried = CliRunner().invoke(main, ['try', *flags, '--timeout', '1', '--environment', python])
    assert tried.exit_code == 0, tried.output
    assert '30 steps, 5 calls' in tried.output
    with Image.open('colosseum-try/act/seed-0/observation_images_top.png') as image:
        assert image.size == (64, 48)
    checked = checking.result()
    assert 'sent     observation.images.top (48, 64, 3)' in checked.stdout, checked.stderr
    assert 'demonstrations: elbow_flex is 0.20 rad, where they have 0.44 to 0.58.' in checked.stdout
