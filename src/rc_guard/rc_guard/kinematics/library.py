"""Imports mink after the engine, which must be the first to import MuJoCo."""

from rc_guard.engine import mujoco

# isort: split
import mink

__all__ = ['mink', 'mujoco']
