"""Connects a site to its robot and its cameras, with a backend for each way of reaching a robot."""
