"""Holds the records and rules of a trial, a subject to a module. Import them from `records`."""
