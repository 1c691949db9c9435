"""What a model calls things, and in which units: one small validated file."""
