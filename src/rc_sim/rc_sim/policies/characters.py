"""Sets the scripted policies apart. None is told to fail: the physics decides."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Character:
    """Holds a policy's handicaps. Lengths are in cube sides, and errors are standard deviations."""

    cube_error: float
    target_error: float
    pace: float = 0.85  # share of the speed and acceleration limits
    drop: float = 0.0  # height from which it lets go
    turns_wrist: bool = True  # to meet the cube's faces
    tries_again: bool = False  # if its gripper closed on nothing


CHARACTERS = {
    'careful': Character(cube_error=0.13, target_error=0.46, tries_again=True),
    'hasty': Character(cube_error=0.28, target_error=0.65, pace=0.98, drop=1.0),
    'clumsy': Character(cube_error=0.4, target_error=0.68, drop=0.5, turns_wrist=False),
    'nearsighted': Character(cube_error=1.2, target_error=1.2, pace=0.75),
}
