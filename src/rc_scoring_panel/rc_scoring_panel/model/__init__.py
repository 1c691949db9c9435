"""Decides what the panel shows and offers, without Qt or ROS."""
