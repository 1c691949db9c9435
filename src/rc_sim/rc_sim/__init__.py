"""Simulates robots and scenes in MuJoCo, with scripted policies and a scripted operator."""
