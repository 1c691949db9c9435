"""More of `colosseum arena`. Each module lists its own in COMMANDS."""
