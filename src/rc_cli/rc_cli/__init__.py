"""Provides the colosseum command, and describes which processes make a site."""
