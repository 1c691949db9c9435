"""Stores everything that an arena knows in one SQLite file, which only grows.

All of the arena's SQL is in this folder. Each subject has a module of typed queries.
"""
