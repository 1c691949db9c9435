"""Runs a LeRobot policy in this process, through LeRobot's own inference code."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from lerobot.inference import (
    ExecutionMode,
    chunk_inference_context,
    estimate_delay,
    predict_chunk,
    supports_rtc_inference,
    validate_local_chunk_policy,
)
from lerobot.policies import RTCConfig, make_pre_post_processors, prepare_observation_for_inference
from lerobot.policies.rtc.configuration_rtc import validate_trained_rtc_horizon
from lerobot.processor import (
    NormalizerProcessorStep,
    bind_relative_anchor,
    policy_output_to_transition,
    transition_to_policy_action,
)

from rc_core.errors import UserError
from rc_policy_sdk.bridges.bridge import Inputs
from rc_policy_sdk.bridges.checkpoints import STATE, Checkpoint
from rc_policy_sdk.bridges.lerobot_weights import load_policy, read_config


class LeRobotClient:
    """Loads a checkpoint with its processors, and asks it for actions.

    A model that needs only the present observation gives a chunk a call. Any other has to see
    every step, so it gives one step a call.
    """

    def __init__(self, checkpoint: Checkpoint, steps: int | None, overlap: bool) -> None:
        """`steps` is how many rows of each chunk the profile runs, if not all."""
        self._steps = steps
        self._last: Any = None  # the prediction whose rows are running
        with _named_failures(checkpoint):
            self._config = config = read_config(checkpoint)
            rtc = getattr(config, 'rtc_config', None) or RTCConfig()
            if hasattr(config, 'rtc_config'):
                config.rtc_config = None  # until it is known that it will be used
            self._policy = load_policy(checkpoint, config)
            self._before, self._after = make_pre_post_processors(
                config,
                str(checkpoint.folder),
                preprocessor_overrides={'device_processor': {'device': config.device}},
            )
            self._relative = bind_relative_anchor(self._policy, self._before)
            self._spec = _chunk_spec(self._policy)
            self._mode, self._horizon = ExecutionMode.CHUNK, 0
            if overlap:
                self._prepare_overlap(rtc)
        checkpoint.check_unchanged()

    def reset(self) -> None:
        self._last = None
        for part in (self._policy, self._before, self._after):
            part.reset()

    def infer(self, inputs: Inputs) -> object:
        device = torch.device(self._config.device)
        frame = {**inputs.images, STATE: inputs.whole_state.astype(np.float32)}
        # LeRobot's synchronous loop mixes precisions, and its real-time chunking does not.
        mixed = self._config.use_amp and device.type == 'cuda' and not self._horizon
        with chunk_inference_context(self._mode), torch.autocast(device.type, enabled=mixed):
            batch = self._before(
                prepare_observation_for_inference(frame, device, inputs.source.instruction)
            )
            actions = self._chunk(batch, inputs) if self._spec else self._step(batch)
        return actions.float().cpu().numpy()

    def close(self) -> None:
        del self._policy, self._before, self._after, self._relative, self._last
        gc.collect()
        torch.cuda.empty_cache()

    def _prepare_overlap(self, rtc: Any) -> None:
        if not self._spec:
            raise UserError(
                'this model must see every step, so it cannot run with --overlap, '
                "nor with LeRobot's own asynchronous inference"
            )
        if not (rtc.enabled and supports_rtc_inference(self._policy)):
            return
        if rtc.mode == 'trained':
            validate_trained_rtc_horizon(
                rtc.execution_horizon, self._spec.prediction_steps, self._spec.training_max_delay
            )
        self._mode, self._horizon = ExecutionMode(f'rtc_{rtc.mode}'), rtc.execution_horizon
        self._policy.config.rtc_config = rtc
        if hasattr(self._policy, 'init_rtc_processor'):
            self._policy.init_rtc_processor()
        self._spec = _chunk_spec(self._policy)

    def _step(self, batch: dict[str, Any]) -> Any:
        output = policy_output_to_transition(self._policy.select_action(batch))
        return self._after(transition_to_policy_action(output))

    def _chunk(self, batch: dict[str, Any], inputs: Inputs) -> Any:
        self._last = predict_chunk(
            self._policy,
            self._after,
            batch,
            spec=self._spec,
            mode=self._mode,
            canonical_action_dim=self._config.action_feature.shape[0],
            model_action_dim=self._last.model_actions.shape[1] if self._last else None,
            device=self._config.device,
            rtc_horizon=self._horizon,
            **self._continuation(inputs),
        )
        return self._last.canonical_actions

    def _continuation(self, inputs: Inputs) -> dict[str, Any]:
        """Gives the rows that have not run as the model made them, before any value was clipped."""
        if not (self._horizon and self._last) or inputs.tail is None:
            return {}
        sent = len(self._last.model_actions[: self._steps])
        left = min(sent, len(inputs.tail))
        rows = slice(sent - left, sent)
        normalizers = [s for s in self._before.steps if isinstance(s, NormalizerProcessorStep)]
        return {
            'inference_delay': estimate_delay(
                inputs.delay, 1, self._mode, self._spec.training_max_delay, left
            ),
            'model_continuation': self._last.model_actions[rows],
            'canonical_continuation': self._last.canonical_actions[rows],
            'relative_step': self._relative,
            'normalizer_step': next(iter(normalizers), None),
        }


def _chunk_spec(policy: Any) -> Any:
    """Returns None for a model that has a memory, or that blends its chunks."""
    try:
        return validate_local_chunk_policy(policy)
    except ValueError:
        return None


@contextmanager
def _named_failures(checkpoint: Checkpoint) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # each model's loader has errors of its own
        raise UserError(
            f'LeRobot cannot load {checkpoint.folder}: {type(error).__name__}: {error!s:.2000}'
        ) from error
