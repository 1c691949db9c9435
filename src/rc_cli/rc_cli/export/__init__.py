"""Writes rollouts as a LeRobot dataset."""
