"""Reaches real robots, with one backend for each way of doing so."""
