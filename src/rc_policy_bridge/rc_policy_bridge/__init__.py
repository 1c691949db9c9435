"""Sends observations to the relay, and chunks to the safety monitor."""
