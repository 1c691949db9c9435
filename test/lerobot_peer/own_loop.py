"""Runs LeRobot's own inference engines on recorded observations, with none of our code.

They are put together as `lerobot-rollout` does it, whose module needs the datasets' libraries.
"""

import time
from types import SimpleNamespace

import numpy as np
import tiny_models
from lerobot.configs import PreTrainedConfig
from lerobot.inference import RTCInferenceConfig, SyncInferenceConfig, create_inference_engine
from lerobot.policies import get_policy_class, make_pre_post_processors
from lerobot.processor import bind_relative_anchor
from lerobot.utils.feature_utils import build_dataset_frame, hw_to_dataset_features
from peft import PeftConfig, PeftModel
from tiny_models import HEIGHT, JOINTS, WIDTH, damage, train, train_adapter  # noqa: F401 - calls

RATE = 30
MOTORS = {f'{joint}.pos': float for joint in JOINTS}
FEATURES = hw_to_dataset_features(MOTORS | {'top': (HEIGHT, WIDTH, 3)}, 'observation')

tiny_models.shrink()


def synchronous(folder, task, recording, steps):
    """Returns each step's action. A step without an observation of its own has the last one."""
    engine, _ = _engine(folder, task, SyncInferenceConfig(), _robot())
    observations, actions = _read(recording), []
    engine.reset()
    for step in range(steps):
        seen = observations[max(taken for taken in observations if taken <= step)]
        actions.append(engine.get_action(build_dataset_frame(FEATURES, seen, 'observation')))
    return [action.tolist() for action in actions]


def real_time(folder, task, recording, steps, delay, mode):
    """Returns each step's action, when every inference takes `delay` steps of a made-up clock."""
    robot, inference = _robot(), RTCInferenceConfig(queue_threshold=1000)
    inference.rtc.mode = mode
    engine, policy = _engine(folder, task, inference, robot)
    runtime, predict, actions = engine._runtime, policy.predict_action_chunk, []
    runtime.clock = lambda: robot.observation_time

    def slow_predict(*arguments, **settings):
        engine.notify_observation(None)  # so that it asks no more until the next observation
        robot.observation_time += (delay - 0.5) / RATE
        if actions:
            actions.extend(engine.get_action(None) for _ in range(delay))
        return predict(*arguments, **settings)

    policy.predict_action_chunk = slow_predict
    engine.start()
    engine.reset()
    engine.resume()
    try:
        for calls, (step, seen) in enumerate(_read(recording).items(), 1):
            actions.extend(engine.get_action(None) for _ in range(step - len(actions)))
            engine.notify_observation(seen)
            while runtime._completed < calls or not runtime.last_accept['accepted']:
                assert not engine.failed, engine.failure_traceback
                time.sleep(0.005)
        actions.extend(engine.get_action(None) for _ in range(steps - len(actions)))
    finally:
        engine.stop()
    return [action.tolist() for action in actions[:steps]]


def _robot():
    return SimpleNamespace(robot_type='so_follower', action_features=MOTORS, observation_time=0.0)


def _engine(folder, task, inference, robot):
    config = PreTrainedConfig.from_pretrained(folder)
    kind = get_policy_class(config.type)
    if config.use_peft:
        base = PeftConfig.from_pretrained(folder).base_model_name_or_path
        policy = PeftModel.from_pretrained(kind.from_pretrained(base, config=config), folder)
    else:
        policy = kind.from_pretrained(folder, config=config)
    if isinstance(inference, RTCInferenceConfig):
        policy.config.rtc_config = inference.rtc
        policy.init_rtc_processor()
    before, after = make_pre_post_processors(config, folder)
    bind_relative_anchor(policy.eval(), before)
    engine = create_inference_engine(
        inference,
        policy=policy,
        preprocessor=before,
        postprocessor=after,
        robot_wrapper=robot,
        dataset_features=FEATURES,
        ordered_action_keys=list(MOTORS),
        task=task,
        fps=RATE,
        device='cpu',
    )
    return engine, policy


def _read(recording):
    with np.load(recording) as arrays:
        return {
            int(step): dict(zip(MOTORS, state, strict=True)) | {'top': image}
            for step, state, image in zip(
                *map(arrays.get, ('steps', 'states', 'images')), strict=True
            )
        }
