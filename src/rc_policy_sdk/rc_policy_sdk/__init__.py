"""Serves a robot policy to an arena, without ROS."""

from rc_policy_sdk.policy import Chunk, Observation, Policy, Robot
from rc_policy_sdk.serving import serve

__all__ = ['Chunk', 'Observation', 'Policy', 'Robot', 'serve']
