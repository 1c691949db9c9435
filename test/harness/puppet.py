"""A policy that does what its instruction says, so that a test need not know which side it is.

Run as `python puppet.py NAME ARENA FOLDER`. It notes each episode in FOLDER/episodes.
"""

import json
import os
import sys
import threading
from pathlib import Path

import numpy as np

from rc_core.wire import MAX_CHUNK_STEPS
from rc_policy_sdk import Chunk, serve

INTO_THE_TABLE = [1.2, 1.2, 0.0, 0.5, -1.57, 0.5]
UNFOLDED = [0.0, -0.8, 0.5, 1.2, 0.0, 0.5]


def unfold(observation, note):
    """Reach out from wherever the arm starts, and note what the policy was first told."""
    if observation.step == 0:
        told = {
            'home': list(observation.robot.home),
            'positions': list(observation.positions),
            'cameras': list(observation.images),
            'max_steps': observation.max_steps,
        }
        note.write_text(json.dumps(told))
    return Chunk(np.tile(UNFOLDED, (90, 1)), done=True)


def main(name, arena, folder):
    def policy(observation):
        order, step = observation.instruction, observation.step
        pose = np.array(observation.robot.home)
        length = MAX_CHUNK_STEPS if order == 'swing in long chunks' else 10
        swing = np.tile(pose, (length, 1))
        swing[:, 0] += 0.5 * np.sin((step + 1 + np.arange(length)) / 15)
        if order == 'unfold':
            return unfold(observation, Path(folder, f'told_{name}.json'))
        if step == 0:
            with Path(folder, 'episodes').open('a') as episodes:
                print(name, os.getpid(), order, file=episodes)
            return swing
        match order:
            case 'say done':
                return Chunk(np.tile(pose, (10, 1)), done=True)
            case 'crash':
                raise RuntimeError(f'the secret words of {name}')
            case 'hang':
                threading.Event().wait()
            case 'send nan':
                return swing * np.nan
            case 'send degrees':
                return np.degrees(swing)
            case 'hit the table':
                return np.tile(INTO_THE_TABLE, (30, 1))
        return swing

    serve(policy, name=name, embodiment='so101', arena=arena, scripted=True)


if __name__ == '__main__':
    main(*sys.argv[1:])
