"""Runs one lab from one file: its arena, its site, its policies and its question."""
