"""From flags to entries, and LeRobot's checkpoints as files."""

import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest

from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_policy_sdk.bridges.checkpoints import Checkpoint
from rc_policy_sdk.profiles.profile import load_profile

DEGREES = load_profile('so101_degrees')
BACKWARDS = [f'{name}.pos' for name in reversed(load_embodiment('so101').joint_names)]
NORMALIZER = {'registry_name': 'normalizer_processor', 'state_file': 'statistics.safetensors'}
POINTER = b'version https://git-lfs.github.com/spec/v1\noid sha256:' + b'0' * 64 + b'\nsize 9\n'
MODULE = """
from rc_policy_sdk import Chunk

class Counter:
    calls, closed = 0, False
    def reset(self): self.calls = 0
    def close(self): self.closed = True
    def __call__(self, observation):
        self.calls += 1
        self.seen = observation
        return Chunk([observation.positions + [self.calls, 0, 0, 0, 0, 0]] * 3, done=True)

counter = Counter()
"""


@pytest.mark.parametrize(
    ('flags', 'reason'),
    [
        ('', 'give one of --openpi'),
        ('--act 127.0.0.1:1 --gr00t 127.0.0.1:1', 'give one of'),
        ('--openpi 127.0.0.1:1', 'never guessed'),
        ('--act 127.0.0.1:1 --embodiment yam', 'never guessed'),
        ('--lerobot folder', 'never guessed'),
        ('--lerobot a --profile so101_degrees --lerobot b --profile so101_percent', 'profile once'),
        ('--act 127.0.0.1:1 --act 127.0.0.1:2', 'give --act once'),
        ('--agent compatible:m --embodiment so101 --overlap', 'leave out --overlap'),
        ('--act 127.0.0.1:1 --profile so101', 'so101_degrees, so101_legacy, so101_percent'),
        ('--act 127.0.0.1:1 --profile so101_degrees', 'give --name'),
        ('--act 127.0.0.1:1 --profile so101_degrees --embodiment yam', 'is for so101'),
        ('--act 127.0.0.1:1 --profile so101_degrees --camera front', 'leave out --camera'),
        ('--act 127.0.0.1:1 stray', 'unexpected argument'),
        ('--act ws://127.0.0.1:1', 'http://HOST:PORT'),
        ('--gr00t 127.0.0.1', 'tcp://HOST:PORT'),
        ('--openpi 127.0.0.1:port?key=s3cret', 'ws://HOST:PORT'),
        ('--openpi ws://me:s3cret@127.0.0.1:1', 'COLOSSEUM_SERVER_KEY'),
        ('--python team:Counter', 'give --embodiment'),
        ('--python team:counter --embodiment so101 --capacity 2', 'name its class'),
        ('--python team:counter --python team:Counter --embodiment so101', 'name its class'),
        ('--python team:Counter --embodiment so101 --name a --name b', 'give 1 --name'),
        ('--python team:Counter --embodiment so101 --tuned-on abc', '64 hex digits'),
        ('--agent compatible:m --profile so101_degrees', 'profile is for poses'),
        ('--agent compatible:m --profile so101_agent --camera top', 'needs --agent-url'),
        ('--agent compatible:m', 'give --embodiment'),
        ('--agent compatible:m --embodiment so101', 'needs --agent-url'),
        ('--act 127.0.0.1:1 --agent-effort low', 'go with --agent'),
        ('--lerobot a --profile so101_degrees --revision 2', 'from its content'),
        ('--lerobot someone/model --profile so101_degrees', 'hf download'),
    ],
)
def test_a_mistake_in_the_flags_is_named_before_dialling(team, flags, reason):
    Path('team.py').write_text(MODULE)
    result = team.run('serve', '--arena', 'never dialled', *flags.split())
    assert result.exit_code == 1
    assert reason in result.output
    assert 's3cret' not in result.output


def test_a_python_policy_with_a_profile_works_in_its_own_units(team):
    Path('team.py').write_text(MODULE)
    profile = team.profile('so101_legacy', cameras={'cam0': 'wrist'})
    (entry,) = team.entries(2, python=['team:Counter'], profile=profile)
    assert (entry.embodiment, entry.cameras) == ('so101', ('wrist',))
    first, second, seen = entry.load(), entry.load(), team.observe('so101')
    turns = [np.degrees(policy(seen).actions[0, 0]) for policy in (first, first, second)]
    assert turns == pytest.approx([1, 2, 1])

    (entry,) = team.entries(python=['team:counter'], profile=profile)
    assert entry.load()(seen).done
    inside = importlib.import_module('team').counter.seen
    assert list(inside.images) == ['cam0']
    assert inside.positions[1] == inside.robot.home[1] == pytest.approx(90 + np.degrees(0.8))
    ends = 90 - np.degrees([seen.robot.upper[1], seen.robot.lower[1]])
    assert [inside.robot.lower[1], inside.robot.upper[1]] == pytest.approx(ends)


def test_checkpoints_on_one_gpu_share_a_hash_or_have_one_each(team):
    Path('team.py').write_text(MODULE)

    def hashes(*given):
        flags = {'python': ['team:Counter'] * 3, 'names': 'xyz', 'embodiment': 'so101'}
        return [entry.tuned_on for entry in team.entries(**flags, tuned_on=given)]

    a, b = 'a' * 64, 'b' * 64
    assert (hashes(), hashes(a), hashes(a, b, a)) == ([''] * 3, [a] * 3, [a, b, a])
    with pytest.raises(UserError, match='once for each of the 3'):
        hashes(a, b)


def test_another_profile_is_another_revision(team):
    def revision(profile, **flags):
        return team.entries(act='127.0.0.1:1', profile=profile, **flags)[0].revision

    assert revision('so101_degrees') == revision(team.profile('so101_degrees'))
    assert revision('so101_degrees') != revision('so101_percent')
    assert revision('so101_degrees', overlap=True) == f'{revision("so101_degrees")}+overlap'
    assert revision('so101_degrees', revision='v2') == f'v2+{revision("so101_degrees")}'


def test_another_model_or_effort_is_another_entry_under_any_name(team):
    def label(model, **flags):
        flags |= {'agent_url': 'http://127.0.0.1:1', 'embodiment': 'so101'}
        return team.entries(agent=f'compatible:{model}', **flags)[0].label

    assert label('a') == 'a'
    assert label('a', revision='v2', agent_effort='low') == 'a@v2+low'
    assert label('a', names=['bot'], revision='v2') != label('b', names=['bot'], revision='v2')


def write_checkpoint(path='act', cameras=('front',), step=None, **config):
    """The files that LeRobot writes, with only the keys that are read without it."""
    folder = Path(path)
    folder.mkdir(parents=True, exist_ok=True)
    image = {'type': 'VISUAL', 'shape': [3, 480, 640]}
    features = {
        'input_features': {f'observation.images.{name}': image for name in cameras},
        'output_features': {'action': {'type': 'ACTION', 'shape': [6]}},
    }
    (folder / 'config.json').write_text(json.dumps(features | config))
    steps = json.dumps({'steps': [step or {'registry_name': 'device_processor', 'config': {}}]})
    (folder / 'policy_preprocessor.json').write_text(steps)
    (folder / 'policy_postprocessor.json').write_text(steps)
    (folder / 'model.safetensors').write_bytes(safetensors(weight=[1, 2]))
    return folder


def safetensors(**vectors):
    header, data = {}, b''
    for name, values in vectors.items():
        offsets = [len(data), len(data) + 4 * len(values)]
        header[name] = {'dtype': 'F32', 'shape': [len(values)], 'data_offsets': offsets}
        data += np.array(values, '<f4').tobytes()
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, 'little') + text + data


def test_a_checkpoints_revision_is_its_content_wherever_it_lies(team):
    trained = write_checkpoint('train/pick/checkpoints/020000/pretrained_model')
    Path('train/pick/checkpoints/last').symlink_to('020000')
    last, copy = Checkpoint('train/pick/checkpoints/last'), Checkpoint(write_checkpoint('my copy'))
    assert (last.name, copy.name) == ('pick/020000', 'my-copy')
    assert last.digest() == copy.digest()
    (trained / 'model.safetensors').write_bytes(safetensors(weight=[1, 2, 3]))
    assert Checkpoint(trained).digest() != copy.digest()
    with pytest.raises(UserError, match='changed since it was offered'):
        last.check_unchanged()


def test_a_checkpoint_gets_its_own_cameras_at_its_own_size(team):
    profile = Checkpoint(write_checkpoint()).adapt(DEGREES)
    assert profile.cameras == {'observation.images.front': 'front'}
    image = profile.image_format('observation.images.front')
    assert (image.width, image.height, image.fit) == (640, 480, 'pad')

    names = {'observation.images.wrist': 'observation.images.camera1'}
    step = {'registry_name': 'rename_observations_processor', 'config': {'rename_map': names}}
    vla = write_checkpoint('vla', ['camera1', 'camera2'], step, resize_imgs_with_padding=[512, 512])
    profile = Checkpoint(vla).adapt(DEGREES)
    assert profile.cameras == {'observation.images.wrist': 'wrist'}
    assert profile.image_format('observation.images.wrist') is None


def test_cameras_match_by_name_unless_the_profile_says_otherwise(team):
    checkpoint = Checkpoint(write_checkpoint(cameras=['top', 'phone']))
    assert list(checkpoint.adapt(DEGREES).cameras.values()) == ['top', 'phone']
    own = DEGREES.changed('', cameras={'phone': 'wrist'})
    assert list(checkpoint.adapt(own).cameras.values()) == ['top', 'wrist']


def test_a_training_run_gives_its_last_checkpoint(team):
    for step in ('010000', '020000'):
        write_checkpoint(f'pick/checkpoints/{step}/pretrained_model')
    with pytest.raises(UserError, match=r'name one, such as .*020000'):
        Checkpoint('pick')
    Path('pick/checkpoints/last').symlink_to('010000')
    assert Checkpoint('pick').name == Checkpoint('pick/checkpoints').name == 'pick/010000'
    averaged = write_checkpoint('pick/checkpoints/020000/pretrained_model_ema')
    assert Checkpoint(averaged).name == 'pick/020000-ema'


@pytest.mark.parametrize('name', ['model.safetensors', 'statistics.safetensors'])
def test_a_file_that_is_cut_short_anywhere_is_refused(team, name):
    file, whole = write_checkpoint(step=NORMALIZER) / name, safetensors(weight=[1, 2])
    Path('act/statistics.safetensors').write_bytes(whole)
    Checkpoint('act')
    for size in range(len(whole)):
        file.write_bytes(whole[:size])
        with pytest.raises(UserError, match=f'{name} is cut short'):
            Checkpoint('act')


@pytest.mark.parametrize(
    ('name', 'content', 'reason'),
    [
        ('model.safetensors', POINTER, 'git lfs pull'),
        ('config.json', POINTER, 'git lfs pull'),
        ('model.safetensors', bytes(1000), 'is damaged'),
        ('model.safetensors', safetensors(weight=[1]) * 2, 'is damaged'),
        ('model.safetensors', b'<!DOCTYPE html><title>Sign in</title>', 'not a safetensors file'),
        ('config.json', b'{"type": "ac', 'not valid JSON'),
    ],
    ids=range(6),
)
def test_a_file_that_is_something_else_is_named(team, name, content, reason):
    (write_checkpoint() / name).write_bytes(content)
    with pytest.raises(UserError, match=f'{name} .*{reason}'):
        Checkpoint('act')


@pytest.mark.parametrize(
    ('name', 'key'),
    [('normalizer_processor', 'observation.state'), ('unnormalizer_processor', 'action')],
)
def test_a_checkpoint_without_the_statistics_that_it_scales_by_is_refused(team, name, key):
    def checkpoint(mode, **statistics):
        settings = {'features': {key: {'type': 'T'}}, 'norm_map': {'T': mode}}
        folder = write_checkpoint(step=NORMALIZER | {'registry_name': name, 'config': settings})
        (folder / NORMALIZER['state_file']).write_bytes(safetensors(**statistics))
        return Checkpoint(folder)

    checkpoint('MEAN_STD', **{f'{key}.mean': [0], f'{key}.std': [1]})
    checkpoint('IDENTITY')
    with pytest.raises(UserError, match=f'no statistics of {key}'):
        checkpoint('MEAN_STD', **{f'so100.buffer.{key}.mean': [0]})


def test_without_lerobot_a_user_is_told_how_to_get_it(team):
    with pytest.raises(UserError, match=r'Python 3\.12 .* --environment'):
        team.entries(lerobot=[write_checkpoint()], profile='so101_degrees')


def test_a_partial_renaming_drops_no_camera(team):
    names = {'observation.images.front': 'observation.images.camera1'}
    step = {'registry_name': 'rename_observations_processor', 'config': {'rename_map': names}}
    profile = Checkpoint(write_checkpoint('a', ['camera1', 'wrist'], step)).adapt(DEGREES)
    assert profile.cameras == {f'observation.images.{name}': name for name in ('front', 'wrist')}
    profile = Checkpoint(write_checkpoint('b', ['camera1', 'laptop'], step)).adapt(DEGREES)
    assert set(profile.cameras.values()) == {'front', 'laptop'}
    both = DEGREES.changed('', cameras={'front': 'front', 'camera2': 'wrist'})
    profile = Checkpoint(write_checkpoint('c', ['camera1', 'camera2'], step)).adapt(both)
    assert profile.cameras['observation.images.camera2'] == 'wrist'


@pytest.mark.parametrize(
    ('settings', 'profile', 'reason'),
    [
        ({'cameras': ['Cam.1']}, 'so101_degrees', 'cameras: {observation.images.Cam.1: CAMERA}'),
        ({'action_feature_names': BACKWARDS}, 'so101_degrees', 'joints in another order'),
        ({'step': NORMALIZER}, 'so101_degrees', 'statistics.safetensors is missing'),
        ({'step': NORMALIZER | {'state_file': '../a'}}, 'so101_degrees', 'outside itself'),
        ({'joint_signs': [1, -1, 1, 1, 1, 1]}, 'so101_legacy', 'would do so again'),
        ({}, 'molmoact2_yam', '6 values, and yam has 14'),
        ({'step': {'class': 'pathlib.Path'}}, 'so101_degrees', 'not one that LeRobot has'),
        ({'output_features': None}, 'so101_degrees', 'not a LeRobot checkpoint'),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused_unloaded(team, settings, profile, reason):
    with pytest.raises(UserError, match=reason):
        team.entries(lerobot=[write_checkpoint(**settings)], profile=profile)


@pytest.mark.parametrize(
    ('file', 'reason'),
    [('model.safetensors', 'Pickled'), ('policy_preprocessor.json', 'migrating')],
)
def test_a_checkpoint_in_an_old_form_is_refused(team, file, reason):
    (write_checkpoint() / file).rename('act/pytorch_model.bin')
    with pytest.raises(UserError, match=reason):
        Checkpoint('act')


@pytest.mark.parametrize(
    ('profile', 'size'),
    [
        ('pi05_droid', (224, 224)),
        ('gr00t_droid', (180, 320)),
        ('molmoact2_droid', (180, 320)),
        ('so101_degrees', None),
    ],
)
def test_a_profile_that_resizes_asks_for_smaller_frames(team, profile, size):
    assert team.entries(act='127.0.0.1:1', profile=profile)[0].image_size == size
