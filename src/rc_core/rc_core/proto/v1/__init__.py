"""Version 1: fields may be added, never changed or reused."""
