"""Runs a site's own logic before a simulated robot, without ROS and faster than real time."""
