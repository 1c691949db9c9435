"""Makes LeRobot's real models tiny and repeatable. It runs in LeRobot's environment."""

import json
from pathlib import Path

import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies import get_policy_class, make_policy_config, make_pre_post_processors
from lerobot.policies.diffusion.modeling_diffusion import DiffusionPolicy
from lerobot.policies.pi0 import modeling_pi0
from lerobot.policies.pi05 import modeling_pi05
from peft import LoraConfig
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers
from torchvision.models import resnet
from transformers import PreTrainedTokenizerFast

JOINTS = ['shoulder_pan', 'shoulder_lift', 'elbow_flex', 'wrist_flex', 'wrist_roll', 'gripper']
CAMERA = 'observation.images.top'
HEIGHT, WIDTH = 48, 64
HOME = torch.tensor([0.0, -46, 29, 83, -90, 50])  # degrees, and percent for the gripper
SPREAD = 4

_WIDTH = 16
_PI = {
    'chunk_size': 40,
    'n_action_steps': 6,
    'image_resolution': (28, 28),
    'num_inference_steps': 3,
    'tokenizer_max_length': 32,
    'action_feature_names': [f'{joint}.pos' for joint in JOINTS],
}
_SETTINGS = {
    'act': {
        'chunk_size': 10,
        'n_action_steps': 6,
        'dim_model': _WIDTH,
        'n_heads': 2,
        'dim_feedforward': _WIDTH,
        'n_encoder_layers': 1,
        'pretrained_backbone_weights': None,
    },
    'diffusion': {
        'horizon': 8,
        'n_action_steps': 6,
        'down_dims': (16, 32),
        'num_inference_steps': 3,
        'pretrained_backbone_weights': None,
    },
    'pi0': _PI,
    'pi05': _PI,
}


def shrink():
    """Changes the sizes that no checkpoint can set, and starts each episode's noise from a seed."""
    import torchvision.models

    torchvision.models.resnet18 = lambda weights=None, **settings: resnet.ResNet(
        resnet.BasicBlock, [1, 1, 1, 1], **settings
    )
    for module in (modeling_pi0, modeling_pi05):
        gemma = module.GemmaConfig(_WIDTH, 2, _WIDTH, num_heads=8, num_kv_heads=1, head_dim=2)
        module.get_gemma_config = lambda _, gemma=gemma: gemma
        for name in ('PaliGemmaForConditionalGenerationWithPiGemma', 'PiGemmaForCausalLM'):
            setattr(module, name, _with_small_parts(getattr(module, name)))
    for kind in (DiffusionPolicy, modeling_pi05.PI05Policy):
        kind.reset = _seeded(kind.reset)


def _with_small_parts(kind):
    def build(config):
        config.vocab_size = config.get_text_config().vocab_size = 300
        if vision := getattr(config, 'vision_config', None):
            vision.hidden_size = vision.intermediate_size = vision.projection_dim = _WIDTH
            vision.num_hidden_layers, vision.num_attention_heads = 4, 2
        return kind(config=config)

    return build


def _seeded(reset):
    def seeded_reset(policy):
        reset(policy)
        torch.manual_seed(0)

    return seeded_reset


def train(kind, folder, settings, shard_size=None):
    """Saves a checkpoint whose every weight is random, and whose data lay around home."""
    torch.manual_seed(1)
    if kind.startswith('pi'):
        settings = {'text_tokenizer_name': _tokenizer(Path(folder).parent), **settings}
    config = make_policy_config(
        kind,
        input_features={
            'observation.state': PolicyFeature(FeatureType.STATE, (6,)),
            CAMERA: PolicyFeature(FeatureType.VISUAL, (3, HEIGHT, WIDTH)),
        },
        output_features={'action': PolicyFeature(FeatureType.ACTION, (6,))},
        device='cpu',
        **_SETTINGS[kind] | settings,
    )
    policy = get_policy_class(kind)(config)
    _disturb(policy)
    relative = torch.tensor([0.0] * 5 + [50]) if settings.get('use_relative_actions') else HOME
    statistics = {
        'observation.state': _around(HOME, SPREAD),
        'action': _around(relative, SPREAD),
        CAMERA: _around(torch.full((3, 1, 1), 0.5), 0.2),
    }
    if shard_size:
        policy._max_shard_size = shard_size
    for part in (policy, *make_pre_post_processors(config, dataset_stats=statistics)):
        part.save_pretrained(folder)


def train_adapter(base, folder, target):
    """Saves what LeRobot's training does with PEFT."""
    kind = json.loads(Path(base, 'config.json').read_text())['type']
    policy = get_policy_class(kind).from_pretrained(base)
    policy.config.pretrained_path = base
    adapted = policy.wrap_with_peft(LoraConfig(r=2, target_modules=[target]))
    _disturb(adapted, 0.3)
    for part in (adapted, policy.config, *make_pre_post_processors(policy.config, base)):
        part.save_pretrained(folder)


def damage(file, how):
    """Leaves a valid file, without its first matrix or with a row of that too few."""
    tensors = {name: tensor.clone() for name, tensor in load_file(file).items()}
    name = min(name for name, tensor in tensors.items() if tensor.ndim == 2 and len(tensor) > 1)
    matrix = tensors.pop(name)
    if how == 'misshapen':
        tensors[name] = matrix[1:].clone()
    save_file(tensors, file)
    return name


@torch.no_grad()
def _disturb(model, spread=0.05):
    for weight in model.parameters():
        if weight.requires_grad:
            weight += spread * torch.randn_like(weight)


def _around(middle, spread):
    low, high = middle - spread, middle + spread
    deviation = torch.full_like(middle, spread / 2)
    return {'mean': middle, 'std': deviation, 'min': low, 'max': high, 'q01': low, 'q99': high}


def _tokenizer(parent):
    """It knows the numbers, in which pi0.5 writes the state into its prompt."""
    words = {word: n for n, word in enumerate(['<pad>', '<unk>', *map(str, range(256)), 'cube'])}
    tokenizer = Tokenizer(models.WordLevel(words, unk_token='<unk>'))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    folder = str(parent / 'tokenizer')
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token='<pad>').save_pretrained(folder)
    return folder
