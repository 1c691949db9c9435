"""Runs a LeRobot policy in this process. It needs the `lerobot` extra."""

import gc
import os

import numpy as np
import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference

from rc_policy_sdk.bridges.bridge import Inputs
from rc_policy_sdk.bridges.checkpoints import Checkpoint


class LeRobotClient:
    """Loads a checkpoint with its processors, and asks it for actions."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        # Whatever a model's own code asks of torch.load.
        os.environ['TORCH_FORCE_WEIGHTS_ONLY_LOAD'] = '1'
        folder = str(checkpoint.folder)
        config = PreTrainedConfig.from_pretrained(folder)
        if getattr(config, 'pretrained_backbone_weights', None):
            config.pretrained_backbone_weights = None  # a download that the checkpoint replaces
        # By default a weight that the file lacks is left random.
        kind = get_policy_class(config.type)
        self._policy = kind.from_pretrained(folder, config=config, strict=True)
        self._before, self._after = make_pre_post_processors(
            config, folder, preprocessor_overrides={'device_processor': {'device': config.device}}
        )
        checkpoint.check_unchanged()
        self._config = config

    def reset(self) -> None:
        for part in (self._policy, self._before, self._after):
            part.reset()

    def infer(self, inputs: Inputs) -> object:
        config = self._config
        device = torch.device(config.device)
        with torch.inference_mode(), torch.autocast(device.type, enabled=config.use_amp):
            frame = {**inputs.images, 'observation.state': inputs.whole_state.astype(np.float32)}
            batch = self._before(
                prepare_observation_for_inference(frame, device, inputs.source.instruction)
            )
            # These keep queues that must see every step.
            if (
                config.n_obs_steps > 1
                or getattr(config, 'temporal_ensemble_coeff', None) is not None
            ):
                actions = self._policy.select_action(batch)
            else:
                chunk = self._policy.predict_action_chunk(batch)
                actions = chunk[:, : getattr(config, 'n_action_steps', None)]
            return self._after(actions).float().cpu().numpy()

    def close(self) -> None:
        del self._policy, self._before, self._after
        gc.collect()
        torch.cuda.empty_cache()
