"""Checks, clamps, brakes and latches. It is the only way to a driver."""
