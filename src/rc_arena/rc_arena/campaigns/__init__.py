"""Runs the fine-tune track's campaigns: which checkpoint runs on which card, and how often."""
