"""Runs a site's trials, keeps their journal, and delivers their reports to the arena."""
