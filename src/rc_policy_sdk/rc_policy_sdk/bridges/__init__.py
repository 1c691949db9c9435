"""Runs other people's servers and checkpoints as policies, each behind a profile."""
