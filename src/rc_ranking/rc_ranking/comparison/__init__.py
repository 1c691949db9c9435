"""Answers a lab's question about its policies, with evidence that may be read at any time."""
