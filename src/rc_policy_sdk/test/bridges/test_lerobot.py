"""Against the real LeRobot, where the extra is installed."""

import numpy as np
import pytest

pytest.importorskip('lerobot', reason='needs the lerobot extra, which brings PyTorch')

import torch
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.factory import make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference

FRONT = 'observation.images.front'


def train(folder, seed, **settings):
    """A tiny ACT with random weights, whose data lay around home in degrees."""
    torch.manual_seed(seed)
    config = ACTConfig(
        input_features={
            'observation.state': PolicyFeature(FeatureType.STATE, (6,)),
            FRONT: PolicyFeature(FeatureType.VISUAL, (3, 48, 64)),
        },
        output_features={'action': PolicyFeature(FeatureType.ACTION, (6,))},
        **{'chunk_size': 10, 'n_action_steps': 4} | settings,
        dim_model=16,
        n_heads=2,
        dim_feedforward=16,
        n_encoder_layers=1,
        pretrained_backbone_weights=None,
        device='cpu',
    )
    joints = {'mean': torch.tensor([0.0, -46, 29, 83, -90, 50]), 'std': torch.ones(6)}
    image = {'mean': torch.full((3, 1, 1), 0.5), 'std': torch.full((3, 1, 1), 0.2)}
    stats = {'observation.state': joints, 'action': joints, FRONT: image}
    parts = ACTPolicy(config).eval(), *make_pre_post_processors(config, dataset_stats=stats)
    for part in parts:
        part.save_pretrained(folder)
    return parts


@pytest.mark.parametrize('settings', [{}, {'temporal_ensemble_coeff': 0.01, 'n_action_steps': 1}])
def test_a_checkpoint_acts_as_in_lerobots_own_loop(team, settings):
    policy, before, after = train('act', 0, **settings)
    seen = team.observe('so101', size=(48, 64))
    state = np.array([*np.degrees(seen.positions[:5]), 50], np.float32)
    expected = []
    for _ in range(4):
        frame = {'observation.state': state, FRONT: seen.images['front']}
        batch = before(prepare_observation_for_inference(frame, torch.device('cpu'), 'wave'))
        expected.append(after(policy.select_action(batch))[0].numpy())

    (entry,) = team.entries(lerobot=['act'], profile='so101_degrees')
    bridge = entry.load()
    bridge.reset()
    rows = np.concatenate([bridge(seen).actions for _ in range(4 if settings else 1)])
    assert rows * ([180 / np.pi] * 5 + [100]) == pytest.approx(np.array(expected), abs=1e-3)


def test_several_checkpoints_are_checked_one_after_another(team):
    train('first', 0)
    train('second', 1)
    flags = 'check', '--lerobot', 'first', 'second', '--profile'
    result = team.run(*flags, 'so101_degrees')
    assert result.output.count('No fault') == 2, result.output
    assert len({line.split('@')[1] for line in result.output.splitlines() if '@' in line}) == 2
    assert team.run(*flags, 'so101_legacy').output.count('converted twice') == 2
