"""Reads and applies profiles: small files that give a model's names and units."""
