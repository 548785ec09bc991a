"""Timings beside peers, with quality beside time. Run `python -m benchmarks --help`."""
