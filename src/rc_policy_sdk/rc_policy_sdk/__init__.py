"""Serves a robot policy to an arena, without ROS."""

from rc_core.poses import Hand
from rc_policy_sdk.policy import Chunk, Entry, Note, Observation, Policy, Robot, TooLateError
from rc_policy_sdk.serving import serve, serve_entries

__all__ = [
    'Chunk',
    'Entry',
    'Hand',
    'Note',
    'Observation',
    'Policy',
    'Robot',
    'TooLateError',
    'serve',
    'serve_entries',
]
