"""Brings a site's cameras, whatever their source, to its own image topics."""
