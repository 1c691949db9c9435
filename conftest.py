"""Keeps every test on loopback, off the screen, and out of the DDS domain of a real robot."""

import os

from hypothesis import settings

from rc_runtime import dds

os.environ.update(dds.environment())
os.environ.setdefault('ROS_DOMAIN_ID', '77')
os.environ['QT_QPA_PLATFORM'] = 'offscreen'

settings.register_profile('seeded', derandomize=True, deadline=None, database=None)
settings.load_profile('seeded')
