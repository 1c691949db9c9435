"""Stores everything that an arena knows in one SQLite file, which only grows."""
