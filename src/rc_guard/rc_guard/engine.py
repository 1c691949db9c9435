"""Imports MuJoCo so that a simulator in the same process can still render."""

import os
from ctypes.util import find_library

__all__ = ['mujoco']

# MuJoCo reads this once, at import. The guard draws nothing, so it must also load without EGL.
if 'MUJOCO_GL' not in os.environ and find_library('EGL'):
    os.environ['MUJOCO_GL'] = 'egl'

import mujoco
