"""The only way to a driver: checks, clamps, brakes and latches."""
