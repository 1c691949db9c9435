"""Reads a LeRobot checkpoint's files, without LeRobot or PyTorch."""

import hashlib
import re
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from rc_core.embodiment import Vector, load_embodiment
from rc_core.errors import UserError
from rc_core.hands import hands_of
from rc_core.models import Identifier
from rc_policy_sdk.bridges.weight_files import (
    SHARD_INDEX,
    WHOLE_MODEL,
    file_within,
    read_header,
    read_json,
    read_vector,
    weight_files,
)
from rc_policy_sdk.profiles.profile import Profile

STATE = 'observation.state'

_MODEL_FOLDERS = {'pretrained_model': '', 'pretrained_model_ema': '-ema'}  # and their names' ends
_ADAPTER_CONFIG = 'adapter_config.json'
_ADAPTER_WEIGHTS = 'adapter_model.safetensors'
_PROCESSORS = ('policy_preprocessor.json', 'policy_postprocessor.json')
_SCALED = {'normalizer_processor': STATE, 'unnormalizer_processor': 'action'}  # by each step
_IMAGE_PREFIX = 'observation.images.'
# Settings of the models that resize frames themselves, whatever shape their features state.
_OWN_SIZES = ('resize_imgs_with_padding', 'image_resolution', 'image_size')
# Of SmolVLA's and pi0's base models. Fine-tuning lists them even if it left them empty.
_BASE_CAMERA = re.compile(r'observation\.images\.(camera\d|(base|left_wrist|right_wrist)_0_rgb)')


class Checkpoint:
    """Checks a checkpoint's folder, and gives its name, digest and cameras."""

    def __init__(self, path: str) -> None:
        self.folder = folder = _model_folder(path)
        is_adapter = (folder / _ADAPTER_CONFIG).exists() and not (folder / WHOLE_MODEL).exists()
        # A PEFT adapter holds only its changes to the weights of a base model.
        self.adapter = folder / _ADAPTER_WEIGHTS if is_adapter else None
        self.base = _base_model(folder) if is_adapter else folder
        self.weights = weight_files(self.base)
        if self.adapter:
            read_header(self.adapter)
        self._stamps = self._stamp()
        self._config = read_json(folder / 'config.json')
        try:
            steps = self._processor_steps()
            self._statistics = [
                file_within(folder, step['state_file']) for step in steps if 'state_file' in step
            ]
            self._images, self._spare = self._image_shapes(steps)
            (self._width,) = self._config['output_features']['action']['shape']
            for step in steps:
                self._check_statistics(step)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise UserError(f'{path}: not a LeRobot checkpoint: {error!r}') from None

    @property
    def name(self) -> str:
        """For outputs/train/act/checkpoints/020000/pretrained_model, act/020000."""
        folder = self.folder.parent if self.folder.name in _MODEL_FOLDERS else self.folder
        parts = folder.parts
        name = f'{parts[-3]}/{parts[-1]}' if folder.parent.name == 'checkpoints' else folder.name
        return re.sub(r'[^A-Za-z0-9._+/:-]', '-', name + _MODEL_FOLDERS.get(self.folder.name, ''))

    def digest(self) -> str:
        digest = hashlib.sha256()
        for file, (size, _) in self._stamps.items():
            digest.update(f'{file.name}:{size}:'.encode())
            with file.open('rb') as stream:
                while block := stream.read(1 << 20):
                    digest.update(block)
        return digest.hexdigest()

    def state_range(self) -> Vector | None:
        """Returns the least and the greatest state of its training data, if it keeps them."""
        for file in self._statistics:
            least, greatest = (read_vector(file, f'{STATE}.{end}') for end in ('min', 'max'))
            if least is not None and greatest is not None and least.shape == greatest.shape:
                return np.array([least, greatest])
        return None

    def check_unchanged(self) -> None:
        if self._stamp() != self._stamps:
            raise UserError(f'{self.folder} has changed since it was offered: start again')

    def adapt(self, profile: Profile) -> Profile:
        """The profile with this checkpoint's cameras, at the sizes that it was trained on.

        A camera that the profile does not name is the site's camera of the same name.
        """
        self._check_joints(profile)
        if self._config.get('joint_signs') and (profile.signs or profile.offsets):
            raise UserError(
                f'{self.folder} converts its joint frame itself, and the profile would do so '
                'again: use one without signs and offsets'
            )
        given = {key if '.' in key else _IMAGE_PREFIX + key: key for key in profile.cameras}
        images = {k: size for k, size in self._images.items() if k in given or k not in self._spare}
        cameras = {
            key: profile.cameras[given[key]] if key in given else self._same_name(key)
            for key in images
        }
        resizes = any(self._config.get(setting) for setting in _OWN_SIZES)
        formats: dict[str, object] = {}
        for key, (height, width) in images.items():
            if own_format := profile.image_format(given.get(key, key)):
                formats[key] = own_format
            elif not resizes:
                formats[key] = {'height': height, 'width': width, 'fit': 'pad'}
        return profile.changed(
            str(self.folder),
            cameras=cameras,
            image=None,
            image_overrides=formats,
            actions={'action': [part for parts in profile.actions.values() for part in parts]},
        )

    def _check_joints(self, profile: Profile) -> None:
        robot = load_embodiment(profile.embodiment)
        columns = profile.columns(robot.joint_names, hands_of(robot))
        ours = [columns.names[i] for parts in profile.actions.values() for i in columns.find(parts)]
        if self._width != len(ours):
            expected = 'values in its poses and other joints' if profile.sends_poses else 'joints'
            raise UserError(
                f'{self.folder}: its actions have {self._width} values, '
                f'and {profile.embodiment} has {len(ours)} {expected}'
            )
        stated = self._config.get('action_feature_names') or ()
        theirs = [str(name).removesuffix('.pos') for name in stated]
        if theirs != ours and sorted(theirs) == sorted(ours):
            order = f'[{", ".join(theirs)}]'
            raise UserError(
                f'{self.folder} has its joints in another order: write a profile with '
                f'state: {{state: {order}}} and actions: {{action: {order}}}'
            )

    def _same_name(self, key: str) -> str:
        name = key.removeprefix(_IMAGE_PREFIX).removeprefix('observation.')
        try:
            return TypeAdapter(Identifier).validate_python(name)
        except ValidationError:
            raise UserError(
                f"{self.folder} needs {key}, and a site's camera cannot be called {name!r}: "
                f'write a profile with cameras: {{{key}: CAMERA}}'
            ) from None

    def _processor_steps(self) -> list[dict[str, Any]]:
        for name in _PROCESSORS:
            if not (self.folder / name).exists():
                raise UserError(
                    f'{self.folder}: no {name}. A checkpoint from before LeRobot 0.4 needs '
                    'migrating, with lerobot.processor.migrate_policy_normalization'
                )
        steps = [step for name in _PROCESSORS for step in read_json(self.folder / name)['steps']]
        # LeRobot would import and call whatever an unregistered step names.
        if not all('registry_name' in step for step in steps):
            raise UserError(
                f'{self.folder}: a processor step is not one that LeRobot has registered'
            )
        return steps

    def _check_statistics(self, step: dict[str, Any]) -> None:
        """Refuse a step without the statistics that it needs, which LeRobot would just skip."""
        file = step.get('state_file')
        tensors = read_header(file_within(self.folder, file)) if file else {}
        key, settings = _SCALED.get(step['registry_name']), step.get('config', {})
        if not key or key not in settings.get('features', {}):
            return
        mode = settings['norm_map'].get(settings['features'][key]['type'], 'IDENTITY')
        if mode != 'IDENTITY' and not any(name.startswith(f'{key}.') for name in tensors):
            raise UserError(
                f'{self.folder} has no statistics of {key}, so its values would not be scaled. '
                'Give a checkpoint that was trained on your data, and not a base model'
            )

    def _image_shapes(
        self, steps: list[dict[str, Any]]
    ) -> tuple[dict[str, tuple[int, int]], set[str]]:
        """By the names in the training data, which a processor may change to a base model's.

        Also the names of a base model's cameras that were left over.
        """
        shapes = {
            key: (feature['shape'][1], feature['shape'][2])
            for key, feature in self._config['input_features'].items()
            if feature['type'] == 'VISUAL' and 'empty_camera' not in key
        }
        renamed = {
            ours: theirs
            for step in steps
            for ours, theirs in step.get('config', {}).get('rename_map', {}).items()
            if theirs in shapes
        }
        others = {key: key for key in shapes if key not in renamed.values()}
        spare = set(filter(_BASE_CAMERA.fullmatch, others.keys() - renamed)) if renamed else set()
        return {ours: shapes[theirs] for ours, theirs in (others | renamed).items()}, spare

    def _stamp(self) -> dict[Path, tuple[int, int]]:
        own = sorted([*self.folder.glob('*.json'), *self.folder.glob('*.safetensors')])
        files = [file for file in (*own, *self.weights) if file.exists()]
        return {file: (file.stat().st_size, file.stat().st_mtime_ns) for file in files}


def _model_folder(path: str) -> Path:
    """Goes down from a training run's folder to its last checkpoint, and from that to its model."""
    folder = Path(path).expanduser().resolve()
    if folder.is_file():
        raise UserError(f"{path} is a file: give the checkpoint's folder")
    if not folder.is_dir():
        raise UserError(
            f'{path}: no such folder. Fetch a Hub model first: hf download REPO --local-dir DIR'
        )
    if (folder / 'config.json').exists():
        return folder
    for inner in ('checkpoints', 'last', 'pretrained_model'):
        if (folder / inner).is_dir():
            folder = (folder / inner).resolve()
    if steps := sorted(model.parent for model in folder.glob('*/pretrained_model')):
        raise UserError(
            f'{path} is a training run with no `last` checkpoint: name one, such as {steps[-1]}'
        )
    return folder


def _base_model(adapter: Path) -> Path:
    """Finds an adapter's base model in a folder, or among the Hub's downloaded models."""
    config = read_json(adapter / _ADAPTER_CONFIG)
    name = config.get('base_model_name_or_path') if isinstance(config, dict) else None
    if not (name and isinstance(name, str)):
        raise UserError(f'{adapter / _ADAPTER_CONFIG} names no base model')
    if Path(name).is_dir():
        return Path(name).resolve()
    revision = config.get('revision')
    if downloaded := _downloaded(name, revision):
        return downloaded
    raise UserError(
        f'{adapter} is a PEFT adapter for {name}, which is not on this computer. Run `hf download '
        f'{name}{f" --revision {revision}" if revision else ""}`, or put its folder in '
        f'{_ADAPTER_CONFIG} as base_model_name_or_path'
    )


def _downloaded(repository: str, revision: str | None) -> Path | None:
    try:
        from huggingface_hub import try_to_load_from_cache

        files = [
            try_to_load_from_cache(repository, name, revision=revision)
            for name in (WHOLE_MODEL, SHARD_INDEX)
        ]
    except (ModuleNotFoundError, ValueError):  # no LeRobot here, or no repository's name
        return None
    return next((Path(file).parent for file in files if isinstance(file, str)), None)
