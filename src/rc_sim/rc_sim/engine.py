"""Imports MuJoCo, after making the settings that it and Mesa read only once."""

import os

from rc_core.errors import UserError

__all__ = ['mujoco', 'rendering_error']

os.environ.setdefault('MUJOCO_GL', 'egl')
# For pictures this small, Mesa's worker threads only take cores from the control loop.
os.environ.setdefault('LP_NUM_THREADS', '0')


def rendering_error(cause: Exception) -> UserError:
    return UserError(
        f'the simulator cannot render with MUJOCO_GL={os.environ["MUJOCO_GL"]} ({cause}). '
        'Install Mesa; on Debian and Ubuntu: sudo apt install libegl1 libegl-mesa0 libgl1 '
        'libgl1-mesa-dri'
    )


try:
    import mujoco
except (AttributeError, OSError, RuntimeError) as error:  # how PyOpenGL meets a missing library
    raise rendering_error(error) from error
