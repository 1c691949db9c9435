"""Robots faked at the wire, so that the vendors' own libraries talk to them. No dynamics."""
