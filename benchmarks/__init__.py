"""Comparisons with other tools. Run one as `python -m benchmarks.NAME`."""
