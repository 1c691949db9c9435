"""Calls a checkpoint as LeRobot's own loop does. It runs in LeRobot's environment.

Each line of input is one step's observation, and each line of output is its action.
"""

import base64
import json
import sys
from contextlib import redirect_stdout

import numpy as np
import torch
from lerobot.configs import PreTrainedConfig
from lerobot.policies import (
    get_policy_class,
    make_pre_post_processors,
    prepare_observation_for_inference,
)


@torch.inference_mode()
def main(folder: str) -> None:
    with redirect_stdout(sys.stderr):
        config = PreTrainedConfig.from_pretrained(folder)
        policy = get_policy_class(config.type).from_pretrained(folder, config=config).eval()
        before, after = make_pre_post_processors(config, folder)
    ((camera, feature),) = config.image_features.items()
    for seen in map(json.loads, sys.stdin):
        if seen['step'] == 0:
            for part in (policy, before, after):
                part.reset()
        pixels = np.frombuffer(bytearray(base64.b64decode(seen['image'])), np.uint8)
        frame = {
            'observation.state': np.array(seen['state'], np.float32),
            camera: pixels.reshape(*feature.shape[1:], 3),
        }
        batch = before(prepare_observation_for_inference(frame, torch.device('cpu'), seen['task']))
        print(json.dumps(after(policy.select_action(batch))[0].tolist()), flush=True)


if __name__ == '__main__':
    main(sys.argv[1])
