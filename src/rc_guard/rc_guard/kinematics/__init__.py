"""Measures the poses of hands, and finds the joint positions that reach poses."""
