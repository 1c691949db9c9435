"""Draws trials for the sites, and takes in their reports."""
