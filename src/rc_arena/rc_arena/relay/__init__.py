"""Passes observations and actions between sites and policies, and keeps the policies unnamed."""
