"""Runs the guard's benchmarks. Each is also a module that runs alone."""

from bench.guard import contacts, ordinary, tick

for benchmark in (contacts, ordinary, tick):
    benchmark.main.main([], standalone_mode=False)
