"""Loads a LeRobot policy, and checks that all of its weights came from the checkpoint."""

import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class
from lerobot.utils.import_utils import register_third_party_plugins
from safetensors import safe_open

from rc_core.errors import UserError
from rc_policy_sdk.bridges.checkpoints import Checkpoint

_MOST_NAMED = 3
_VALUES_AT_ONCE = 1 << 24


def read_config(checkpoint: Checkpoint) -> Any:
    register_third_party_plugins()
    config = PreTrainedConfig.from_pretrained(str(checkpoint.folder))
    config.pretrained_path = checkpoint.folder
    if getattr(config, 'pretrained_backbone_weights', None):
        config.pretrained_backbone_weights = None  # a download that the checkpoint replaces
    if hasattr(config, 'compile_model'):
        config.compile_model = False  # a setting of the training, which LeRobot's rollout drops too
    return config


def load_policy(checkpoint: Checkpoint, config: Any) -> Any:
    """Some of LeRobot's loaders swallow every error, so this judges by what the model holds."""
    # Whatever a model's own code asks of torch.load.
    os.environ['TORCH_FORCE_WEIGHTS_ONLY_LOAD'] = '1'
    kind = get_policy_class(config.type)
    policy = kind.from_pretrained(str(checkpoint.base), config=config, strict=True)
    _check_loaded(policy.state_dict(), checkpoint.weights, checkpoint.base)
    if checkpoint.adapter:
        from peft import PeftModel, get_peft_model_state_dict

        policy = PeftModel.from_pretrained(policy, str(checkpoint.folder))
        changes = get_peft_model_state_dict(policy, save_embedding_layers=False)
        _check_loaded(changes, [checkpoint.adapter], checkpoint.folder)
    return policy.to(config.device).eval()


def _check_loaded(weights: Mapping[str, Any], files: Sequence[Path], folder: Path) -> None:
    absent = _not_from(files, weights)
    if not absent:
        return
    more = len(absent) - _MOST_NAMED
    names = ', '.join(absent[:_MOST_NAMED]) + (f' and {more} more' if more > 0 else '')
    cause = 'They are missing from it, or have another shape'
    if len(files) > 1:
        cause += ", or LeRobot's loader for this model reads no shards: save it as one file"
    raise UserError(
        f"{folder}: {len(absent)} of the model's {len(weights)} weights were not loaded, "
        f'and would be random: {names}. {cause}'
    )


def _not_from(files: Sequence[Path], weights: Mapping[str, Any]) -> list[str]:
    """Compares values, for a loader may rename, tie, transpose or round what it reads."""
    with ExitStack() as stack:
        opened = [stack.enter_context(safe_open(file, framework='pt')) for file in files]
        places = {name: file for file in opened for name in file.keys()}  # noqa: SIM118 - no dict
        by_size = defaultdict(list)
        for name, file in places.items():
            by_size[math.prod(file.get_slice(name).get_shape())].append(name)

        @cache
        def stored_checksum(name: str, dtype: Any) -> int:
            return _checksum(places[name].get_tensor(name), dtype)

        def is_stored(name: str, weight: Any) -> bool:
            checksum = _checksum(weight, weight.dtype)
            own_first = sorted(by_size[weight.numel()], key=lambda other: other != name)
            return any(stored_checksum(other, weight.dtype) == checksum for other in own_first)

        return [
            name
            for name, weight in weights.items()
            if torch.is_tensor(weight) and weight.numel() and not is_stored(name, weight)
        ]


def _checksum(tensor: Any, dtype: Any) -> int:
    """Sums the values' bits at the lowest precision that a model uses. Their order is ignored."""
    total = 0
    for part in tensor.detach().flatten().split(_VALUES_AT_ONCE):
        bits = part.to(dtype).to(torch.bfloat16).view(torch.int16).long()
        total += int(bits.sum()) + int((bits * bits).sum())
    return total
