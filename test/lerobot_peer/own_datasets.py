"""Opens and makes datasets with LeRobot's own code, and none of ours."""

from pathlib import Path

import numpy as np
from lerobot.datasets import LeRobotDataset, aggregate_datasets
from lerobot.utils.feature_utils import hw_to_dataset_features


def read_dataset(folder):
    """Returns every item, with the mean colour of each frame, and the dataset's metadata."""
    dataset = LeRobotDataset(
        'lab/rollouts', root=folder, video_backend='pyav', delta_timestamps={'action': [0, 1 / 30]}
    )
    items = []
    for item in (dataset[index] for index in range(len(dataset))):
        for key in dataset.meta.camera_keys:
            item[key] = 255 * item[key].mean(dim=(1, 2))
        items.append({key: np.asarray(value).tolist() for key, value in item.items()})
    return {
        'items': items,
        'episodes': [row | {'date': None} for row in dataset.meta.episodes],
        'statistics': {
            key: {name: values.tolist() for name, values in own.items()}
            for key, own in dataset.meta.stats.items()
        },
    }


def merge_with_own(folder, motor_names, scratch):
    """Records an episode as LeRobot does, and merges the dataset with it into a new folder."""
    motors = dict.fromkeys(motor_names, float)
    cameras = dict.fromkeys(('front', 'wrist'), (48, 64, 3))
    features = hw_to_dataset_features(motors, 'action')
    features |= hw_to_dataset_features(motors | cameras, 'observation')
    roots = [Path(scratch, 'own'), Path(folder)]
    own = LeRobotDataset.create('lab/own', 30, features, root=roots[0], robot_type='so_follower')
    for _ in range(3):
        frame = {
            key: np.zeros(feature['shape'], np.uint8 if 'images' in key else np.float32)
            for key, feature in features.items()
        }
        own.add_frame(frame | {'task': 'rest'})
    own.save_episode(parallel_encoding=False)
    own.finalize()
    merged = Path(scratch, 'merged')
    aggregate_datasets(['lab/own', 'lab/rollouts'], 'lab/merged', roots=roots, aggr_root=merged)
    return str(merged)
