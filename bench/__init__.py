"""Benchmarks. `make bench` runs them all; each is also a module that runs alone."""
