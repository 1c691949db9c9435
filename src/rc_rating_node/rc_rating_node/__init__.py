"""Hosts the arena, and publishes the leaderboard and pair requests."""
