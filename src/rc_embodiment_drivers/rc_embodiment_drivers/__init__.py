"""The driver node, with one backend for each way of reaching a robot."""
