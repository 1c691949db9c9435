"""Reads and writes results files."""
