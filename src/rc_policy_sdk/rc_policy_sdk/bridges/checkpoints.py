"""Reads a LeRobot checkpoint's files, without LeRobot or PyTorch."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_policy_sdk.profiles.profile import Profile

_PROCESSORS = ('policy_preprocessor.json', 'policy_postprocessor.json')
_IMAGE_PREFIX = 'observation.images.'
# Settings of the models that resize frames themselves, whatever shape their features state.
_OWN_SIZES = ('resize_imgs_with_padding', 'image_resolution', 'image_size')
# Of SmolVLA's and pi0's base models. Fine-tuning lists them even if it left them empty.
_BASE_CAMERA = re.compile(r'observation\.images\.(camera\d|(base|left_wrist|right_wrist)_0_rgb)')


class Checkpoint:
    """Checks a checkpoint's folder, and gives its name, digest and cameras."""

    def __init__(self, path: str) -> None:
        folder = Path(path).expanduser().resolve()
        if (folder / 'pretrained_model').is_dir():
            folder /= 'pretrained_model'
        if not folder.is_dir():
            raise UserError(
                f'{path}: no such folder. Fetch a Hub model first: hf download REPO --local-dir DIR'
            )
        if not (folder / 'model.safetensors').is_file():
            raise UserError(f'{path}: no model.safetensors. Pickled weights are never loaded')
        self.folder = folder
        self._stamps = self._stamp()
        self._config = self._read('config.json')
        try:
            steps = [step for name in _PROCESSORS for step in self._read(name)['steps']]
            # LeRobot would import and call whatever an unregistered step names.
            if not all('registry_name' in step for step in steps):
                raise UserError(f'{path}: a processor step is not one that LeRobot has registered')
            self._images, self._spare = self._image_shapes(steps)
            (self._width,) = self._config['output_features']['action']['shape']
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise UserError(f'{path}: not a LeRobot checkpoint: {error!r}') from None

    @property
    def name(self) -> str:
        """For outputs/train/act/checkpoints/020000/pretrained_model, act/020000."""
        folder = self.folder.parent if self.folder.name == 'pretrained_model' else self.folder
        parts = folder.parts
        name = f'{parts[-3]}/{parts[-1]}' if folder.parent.name == 'checkpoints' else folder.name
        return re.sub(r'[^A-Za-z0-9._+/:-]', '-', name)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for name, (size, _) in self._stamps.items():
            digest.update(f'{name}:{size}:'.encode())
            with (self.folder / name).open('rb') as stream:
                while block := stream.read(1 << 20):
                    digest.update(block)
        return digest.hexdigest()

    def check_unchanged(self) -> None:
        if self._stamp() != self._stamps:
            raise UserError(f'{self.folder} has changed since it was offered: start again')

    def adapt(self, profile: Profile) -> Profile:
        """The profile with this checkpoint's cameras, at the sizes that it was trained on."""
        joints = len(load_embodiment(profile.embodiment).joints)
        if self._width != joints:
            raise UserError(
                f'{self.folder}: its actions have {self._width} values, '
                f'and {profile.embodiment} has {joints} joints'
            )
        if self._config.get('joint_signs') and (profile.signs or profile.offsets):
            raise UserError(
                f'{self.folder} converts its joint frame itself, and the profile would do so '
                'again: use one without signs and offsets'
            )
        given = {key if '.' in key else _IMAGE_PREFIX + key: key for key in profile.cameras}
        images = {k: size for k, size in self._images.items() if k in given or k not in self._spare}
        if missing := [key for key in images if key not in given]:
            example = f'{missing[0].removeprefix(_IMAGE_PREFIX)}: CAMERA'
            raise UserError(
                f"{self.folder} needs the cameras {missing}, and the profile's are "
                f'{list(profile.cameras)}: write a profile with cameras: {{{example}}}'
            )
        resizes = any(self._config.get(setting) for setting in _OWN_SIZES)
        formats: dict[str, object] = {}
        for key, (height, width) in images.items():
            if own_format := profile.image_format(given[key]):
                formats[key] = own_format
            elif not resizes:
                formats[key] = {'height': height, 'width': width, 'fit': 'pad'}
        return profile.changed(
            str(self.folder),
            cameras={key: profile.cameras[given[key]] for key in images},
            image=None,
            image_overrides=formats,
            actions={'action': [part for parts in profile.actions.values() for part in parts]},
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

    def _stamp(self) -> dict[str, tuple[int, int]]:
        files = sorted([*self.folder.glob('*.json'), *self.folder.glob('*.safetensors')])
        return {file.name: (file.stat().st_size, file.stat().st_mtime_ns) for file in files}

    def _read(self, name: str) -> Any:
        try:
            return json.loads((self.folder / name).read_bytes())
        except FileNotFoundError:
            raise UserError(
                f'{self.folder}: no {name}. A checkpoint from before LeRobot 0.4 needs migrating, '
                'with lerobot.processor.migrate_policy_normalization'
            ) from None
        except (OSError, ValueError, RecursionError) as error:
            raise UserError(f'{self.folder / name}: {error}') from None
