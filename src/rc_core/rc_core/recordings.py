"""Defines what a site and the arena agree on about a rollout's recording."""

RECORDING_FILES = ('rollout.mcap', 'rollout.mp4')
MAX_FILE_BYTES = 8 * 10**9
MAX_PIECE_BYTES = 256 * 1024
