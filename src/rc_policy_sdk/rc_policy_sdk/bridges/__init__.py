"""Policies that are other people's servers and checkpoints, each behind a profile."""
