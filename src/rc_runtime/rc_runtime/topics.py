"""Topic names, relative to a site's or the arena's namespace."""

JOINT_STATES = 'joint_states'
POLICY_CHUNKS = 'policy_chunks'
DRIVER_COMMANDS = 'driver_commands'
DRIVER_STATE = 'driver_state'
SAFETY_STATE = 'safety_state'
TRIAL_STATE = 'trial_state'
SCENE_STATE = 'scene_state'
STOP = 'stop'
EXTERNAL_STOP = 'external_stop'
PANEL_HEARTBEAT = 'heartbeats/panel'
MANAGER_HEARTBEAT = 'heartbeats/trial_manager'

LEADERBOARD = 'leaderboard'
PAIR_REQUESTS = 'pair_requests'

HEARTBEAT_PERIOD = 0.2


def camera(name: str) -> str:
    return f'cameras/{name}/image_raw'
