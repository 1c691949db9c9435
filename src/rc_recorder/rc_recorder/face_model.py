"""Finds or downloads the face detector's weights, and checks their hash."""

import os
from pathlib import Path

import pooch

from rc_core.errors import UserError
from rc_core.files import sha256

MODEL_VARIABLE = 'ROBOCOLOSSEUM_FACE_MODEL'
MODEL_URL = (
    'https://huggingface.co/opencv/face_detection_yunet/resolve/main/'
    'face_detection_yunet_2023mar.onnx'
)
MODEL_SHA256 = '8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4'


def model_file() -> Path:
    if given := os.environ.get(MODEL_VARIABLE):
        path = Path(given).expanduser()
        if not path.is_file() or sha256(path) != MODEL_SHA256:
            raise UserError(f'{MODEL_VARIABLE} is {path}, which is not a copy of {MODEL_URL}')
        return path
    try:
        return Path(pooch.retrieve(MODEL_URL, MODEL_SHA256, path=pooch.os_cache('robocolosseum')))
    except (OSError, ValueError) as error:
        raise UserError(
            f'the face detector cannot be downloaded ({error}): connect this computer, '
            f'or set {MODEL_VARIABLE} to a copy of {MODEL_URL}'
        ) from None
