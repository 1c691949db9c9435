"""Serves a robot policy to an arena, without ROS."""
