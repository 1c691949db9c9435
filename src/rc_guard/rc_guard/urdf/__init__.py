"""Reads the shape of a robot that brings its own URDF."""
