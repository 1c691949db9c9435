"""Replays real DROID episodes through the guard. The file is not part of this repository.

It is a CSV file from the DROID dataset (Khazatsky et al., 2024), with a row for each step. Its
columns are `episode`, the measured `q1` to `q7` and `gripper` (1 is closed), and the commanded
`action_q1` to `action_q7` and `action_gripper`.
"""

import os

import numpy as np

from rc_core.embodiment import load_embodiment
from rc_core.workspace import Surface, Workspace
from rc_guard.constraints import CONSTRAINTS
from rc_guard.guard import Guard
from rc_safety_monitor.motions import Motions

VARIABLE = 'DROID_EPISODES'
DROID = load_embodiment('droid')


def read_tables():
    """Each episode's rows, or none if the variable is not set."""
    if VARIABLE not in os.environ:
        return []
    table = np.genfromtxt(os.environ[VARIABLE], delimiter=',', names=True)
    return [table[table['episode'] == number] for number in np.unique(table['episode'])]


def poses_of(rows, prefix):
    arm = [rows[f'{prefix}q{joint}'] for joint in range(1, 8)]
    return np.column_stack([*arm, 1 - rows[f'{prefix}gripper']])


def read_episodes():
    """Each episode's measured and commanded poses."""
    return [(poses_of(rows, ''), poses_of(rows, 'action_')) for rows in read_tables()]


def lowest_point(poses):
    """The least height of any link that can change its height."""
    guard = Guard(DROID, Workspace(surface=Surface(height=-1)))
    pairs = np.flatnonzero(guard.constraint == 'surface')
    return min(guard.distances(pose, pairs).min() for pose in poses) - 1


def steps_changed(targets, readings, height):
    """How many of these targets the guard changes, over a surface at this height."""
    motions = Motions(DROID, DROID, Workspace(surface=Surface(height=height)))
    motion = motions.rollout('replay', readings[0], len(targets))
    motion.enqueue(targets, relative=False)
    changed = 0
    for reading in readings:
        before = motion.clamps.copy()
        motion.advance(reading)
        changed += any(name in motion.clamps - before for name in CONSTRAINTS)
    return changed
