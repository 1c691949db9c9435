"""Reads recordings without ROS, by the message definitions that each file holds."""
