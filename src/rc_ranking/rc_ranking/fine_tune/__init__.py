"""Scores the fine-tune track, by task and by robot."""
