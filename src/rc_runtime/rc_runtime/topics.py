"""Names the topics, relative to a site's or the arena's namespace."""

import re

JOINT_STATES = 'joint_states'
POLICY_CHUNKS = 'policy_chunks'
DRIVER_COMMANDS = 'driver_commands'
DRIVER_STATE = 'driver_state'
SAFETY_STATE = 'safety_state'
TRIAL_STATE = 'trial_state'
START_POSE = 'start_pose'
RECORDER_STATE = 'recorder_state'
SCENE_STATE = 'scene_state'
STOP = 'stop'
EXTERNAL_STOP = 'external_stop'
PANEL_HEARTBEAT = 'heartbeats/panel'
MANAGER_HEARTBEAT = 'heartbeats/trial_manager'

LEADERBOARD = 'leaderboard'
PAIR_REQUESTS = 'pair_requests'

HEARTBEAT_PERIOD = 0.2


def absolute_name(name: str) -> str:
    """For a user's name of a topic or node outside the site. Raises ValueError if it is none."""
    if not re.fullmatch(r'(/[A-Za-z_][A-Za-z0-9_]*)+', name) or len(name) > 200:
        raise ValueError(f'expected a full ROS name, such as /robot/name, not {name!r}')
    return name


def camera(name: str) -> str:
    return f'cameras/{name}/image_raw'
