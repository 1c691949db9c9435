"""Keeps one organisation from carrying a policy, and finds sites whose scores cannot be right."""
