"""Decides who may take part in a shared arena: tokens, certificates, admission and pauses."""
