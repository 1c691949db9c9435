"""What the guard prevents, what it costs in ordinary work, and what it costs in time."""
